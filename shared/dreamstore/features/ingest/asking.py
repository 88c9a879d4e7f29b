"""Asking a language model for a typed reply, with bounded retries, and counting what that costs."""

import json
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Unavailable
from dreamstore.features.ingest.budget import Usage
from dreamstore.ports.models import LanguageModel, Prompt

R = TypeVar("R", bound=BaseModel)

TRIES = 3
_PORTABLE_KEYWORDS = ("type", "description", "enum", "const")


class UnusableReply(Unavailable):
    """The model answered, but never in the shape that was asked for. Asking later will not help."""


class ReplyCutOff(UnusableReply):
    """The reply ran into the model's limit on output."""


@dataclass(frozen=True)
class Question(Generic[R]):
    """Its instructions are the file `prompts/<name>.md`, in the package that defines `reply`."""

    name: str
    reply: type[R]

    @cached_property
    def instructions(self) -> str:
        package = self.reply.__module__.rpartition(".")[0]
        return files(package).joinpath("prompts", f"{self.name}.md").read_text(encoding="utf-8").strip()

    @cached_property
    def schema(self) -> dict[str, Any]:
        schema = self.reply.model_json_schema()
        return _portable(schema, schema.get("$defs", {}))


@dataclass(slots=True)
class Asker:
    """Serves one stage of one job. Record its `usage` with `budget.spend`, even if asking failed."""

    model: LanguageModel
    deadline: Deadline
    usage: Usage = Usage()  # noqa: RUF009  It is immutable.

    def ask(self, question: Question[R], data: object, *, guidance: str = "", divisible: bool = False) -> R:
        """`data` is sent as JSON. `guidance` comes from the store's owner, and joins the instructions.

        If the caller can ask about less at once, `divisible` raises `ReplyCutOff` at the first reply that is too long.
        """
        instructions = "\n\n".join(filter(None, [question.instructions, guidance]))
        sent, advice, fault = json.dumps(data, ensure_ascii=False), "", ""
        for _ in range(TRIES):
            completion = self.model.complete(
                Prompt(question.name, instructions + advice, sent, question.schema), self.deadline
            )
            self.usage += Usage(calls=1, input_tokens=completion.input_tokens, output_tokens=completion.output_tokens)
            if completion.cut_off:
                fault = "was cut off at the limit on output tokens"
                if divisible:
                    break
            else:
                try:
                    return question.reply.model_validate_json(_json_object(completion.text))
                except ValidationError as error:  # Its message quotes the reply, and so perhaps a user.
                    problem = error.errors()[0]
                    fault = f"did not fit the schema ({problem['type']})"
            advice = f"\n\nYour last reply {fault}. Reply again, briefly, with the JSON object alone."
        failure = ReplyCutOff if completion.cut_off else UnusableReply
        raise failure(f"the language model's reply to {question.name} {fault}")


def _json_object(text: str) -> str:
    """Without the reasoning, code fence or prose that a model may put around it."""
    answer = text if text.lstrip().startswith("{") else text.rpartition("</think>")[2]
    return answer[answer.find("{") : answer.rfind("}") + 1]


def _portable(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """The part of JSON Schema that every provider takes: no references or bounds, and every field required."""
    if "$ref" in schema:
        return _portable(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    kept = {keyword: schema[keyword] for keyword in _PORTABLE_KEYWORDS if keyword in schema}
    if "items" in schema:
        kept["items"] = _portable(schema["items"], definitions)
    if "anyOf" in schema:
        kept["anyOf"] = [_portable(choice, definitions) for choice in schema["anyOf"]]
    if "properties" in schema:
        properties = {name: _portable(field, definitions) for name, field in schema["properties"].items()}
        kept |= {"properties": properties, "required": list(properties), "additionalProperties": False}
    return kept
