"""From a request's bytes to its model, or to an error that names the field and the limit."""

import difflib
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails, from_json

from dreamstore.core.errors import InvalidRequest
from dreamstore.core.wire import Request

R = TypeVar("R", bound=Request)

MAX_DEPTH = 32
_PROBLEMS_SHOWN = 3
_NOT_SERVED: dict[Sequence[str | int], str] = {
    ("apiKeyId",): "versions record no key, so filter them by sessionId",
    ("outputScope",): "Dream does not run over files",
    ("maxItems",): "Dream does not run over files",
    ("approver",): "Dream has no plans to approve, so apply its actions by their actionIds",
}
"""Fields that Tablestore's clients can send. To call one unknown would suggest a misspelling."""


def parse_body(body: bytes) -> dict[str, Any]:
    """The JSON object, without its nulls. An empty body is an empty object."""
    try:
        value = from_json(body.decode("utf-8-sig").strip() or "{}", allow_inf_nan=False)
    except UnicodeDecodeError as error:
        raise InvalidRequest(f"the body is not UTF-8: byte {error.start} is invalid") from error
    except ValueError as error:
        raise InvalidRequest(f"the body is not valid JSON: {error}") from error
    if not isinstance(value, dict):
        raise InvalidRequest("the body must be a JSON object")
    fields: dict[str, Any] = _cleaned(value, ())
    return fields


def validate(model: type[R], fields: dict[str, Any]) -> R:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        problems = error.errors(include_url=False, include_input=False)
        problems.sort(key=lambda problem: problem["type"] != "extra_forbidden")  # A misspelling explains the rest.
        raise InvalidRequest("; ".join(_describe(model, p) for p in problems[:_PROBLEMS_SHOWN])) from None


def _cleaned(value: Any, path: tuple[str | int, ...]) -> Any:
    if len(path) > MAX_DEPTH:
        raise InvalidRequest(f"the body is nested more than {MAX_DEPTH} levels deep")
    if isinstance(value, dict):
        return {_cleaned(k, path): _cleaned(v, (*path, k)) for k, v in value.items() if v is not None}
    if isinstance(value, list):
        return [_cleaned(item, (*path, position)) for position, item in enumerate(value)]
    if isinstance(value, str) and "\x00" in value:
        raise InvalidRequest(f"{_spelled(path) or 'the body'} must not hold the NUL character")
    return value


def _describe(model: type[BaseModel], problem: ErrorDetails) -> str:
    path, kind = problem["loc"], problem["type"]
    where = _spelled(path)
    if kind == "extra_forbidden" and path in _NOT_SERVED:
        return f"{where} is not served: {_NOT_SERVED[path]}"
    if kind == "extra_forbidden":
        names = {name.lower(): name for name in _names_at(model, path[:-1])}
        nearest = difflib.get_close_matches(str(path[-1])[:64].lower(), names, n=1, cutoff=0)
        return f"unknown field {where}" + "".join(f"; the nearest known name is {names[name]}" for name in nearest)
    if kind == "missing":
        return f"{where} is required"
    if kind == "value_error":
        return f"{where} {problem['msg'].removeprefix('Value error, ')}".strip()
    return f"{where}: {'Input should be an object' if kind == 'model_type' else problem['msg']}"


def _spelled(path: Sequence[str | int]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step[:70]}" for step in path).removeprefix(".")


def _names_at(model: type[BaseModel], path: Sequence[str | int]) -> list[str]:
    fields = {field.alias or name: field.annotation for name, field in model.model_fields.items()}
    steps = [step for step in path if step in fields][:1]
    if not steps:
        return list(fields)
    rest = path[path.index(steps[0]) + 1 :]
    return [name for inner in _models_in(fields[str(steps[0])]) for name in _names_at(inner, rest)]


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
