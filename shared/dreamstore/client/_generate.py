"""Writes `_calls/` and `models/` from `openapi.json`. Run it from the checkout, as `make openapi` does."""

import json
import re
import shutil
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

_PLAIN = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}
_IMPORTS = """# ruff: noqa: A002, RUF012

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, Required, TypedDict

from pydantic import ConfigDict

from dreamstore.client._base import Caller, Model
"""
"""Ruff removes what a module does not use."""


class _Generator:
    def __init__(self, document: Schema) -> None:
        self.schemas: dict[str, Schema] = document["components"]["schemas"]
        self.operations: list[Schema] = [path["post"] for path in document["paths"].values()]
        self.features = list(dict.fromkeys(operation["tags"][0] for operation in self.operations))
        self.homes: dict[str, str] = {}
        """Each model's module: that of the first feature to use it."""
        self.inputs: set[str] = set()
        self.maps: set[str] = set()
        self.milliseconds: set[str] = set()
        for operation in sorted(self.operations, key=lambda operation: self.features.index(operation["tags"][0])):
            inputs = list(self._used_by(self.schemas[_request(operation)], set()))
            self.inputs.update(inputs)
            for name in (*inputs, *self._used_by({"$ref": _reply(operation)}, set())):
                self.homes.setdefault(name, operation["tags"][0])

    def files(self) -> dict[str, str]:
        files = {}
        for feature in self.features:
            earlier = self._imports(self.features[: self.features.index(feature)])
            models = [self._model(name) for name, home in self.homes.items() if home == feature]
            methods = [self._method(operation) for operation in self.operations if operation["tags"][0] == feature]
            files[f"models/_{feature}.py"] = _module(
                f"The types of the {feature} operations.", _IMPORTS, earlier, *models
            )
            files[f"_calls/{feature}.py"] = _module(
                f"The {feature} operations.",
                _IMPORTS,
                f"from dreamstore.client.models import {', '.join(self.homes)}",
                f"class {feature.title()}Calls(Caller):",
                *methods,
            )
        files["models/__init__.py"] = _module(
            "The types of the client's arguments and replies.",
            self._imports(self.features),
            f"__all__ = {sorted(self.homes)}",
        )
        files["_calls/__init__.py"] = _module(
            "A method for each operation.",
            *(f"from dreamstore.client._calls.{name} import {name.title()}Calls" for name in self.features),
            f'MAP_FIELDS = frozenset({sorted(self.maps)})\n"""Their keys are the user\'s, and are sent as given."""',
            f"MILLISECOND_FIELDS = frozenset({sorted(self.milliseconds)})",
            f"class Calls({', '.join(f'{name.title()}Calls' for name in self.features)}):\n    pass",
        )
        return files

    def _used_by(self, schema: Schema, seen: set[str]) -> Iterator[str]:
        """The models that a schema refers to, each after those that it needs."""
        for name in re.findall(r'"\$ref": "(?:#/components/schemas/)?(\w+)"', json.dumps(schema)):
            if name not in seen:
                seen.add(name)
                yield from self._used_by(self.schemas[name], seen)
                yield name

    def _imports(self, features: list[str]) -> str:
        homes = [(home, name) for name, home in self.homes.items() if home in features]
        return "\n".join(f"from dreamstore.client.models._{home} import {name}" for home, name in homes)

    def _method(self, operation: Schema) -> str:
        request, name, reply = self.schemas[_request(operation)], operation["operationId"], _reply(operation)
        fields, required = dict(request["properties"]), request.get("required", ())
        parameters = ["self", *(["memory_store_name: str"] if fields.pop("memoryStoreName", None) else [])]
        parameters += ["*"] if fields else []
        for field, schema in sorted(fields.items(), key=lambda item: item[0] not in required):
            default = f" = {schema['const']!r}" if "const" in schema else "" if field in required else " | None = None"
            parameters.append(f"{_snake(field)}: {self._argument(field, schema)}{default}")
        repeatable = "`read`" in operation["description"] or "clientToken" in fields
        return (
            f"    def {_snake(name)}({', '.join(parameters)}) -> {reply}:\n"
            + _docstring(f"{operation['description']} {request.get('description', '')}", "        ")
            + f"        return self._call({name!r}, locals(), {reply}, repeatable={repeatable})\n"
        )

    def _model(self, name: str) -> str:
        schema = self.schemas[name]
        fields, required = schema["properties"], schema.get("required", ())
        lines = []
        if name in self.inputs:
            for field, inner in fields.items():
                kind = self._argument(field, inner)
                lines.append(f"{_snake(field)}: {f'Required[{kind}]' if field in required else kind}")
        else:
            if any("_" in field for field in fields):
                lines.append("model_config = ConfigDict(alias_generator=None)\n")
            for field, inner in fields.items():
                default = "" if field in required else f" = {inner.get('default')!r}"
                lines.append(f"{_snake(field)}: {_result(inner)}{default}")
            lines += self._entries(fields) if name.endswith("Reply") and "nextToken" in fields else []
        bases = "TypedDict, total=False" if name in self.inputs else "Model"
        body = textwrap.indent("\n".join(lines), "    ")
        return f"class {name}({bases}):\n{_docstring(schema.get('description', ''), '    ')}{body}\n"

    def _entries(self, fields: Schema) -> list[str]:
        path = "self"
        if "session" in fields:
            path, fields = "self.session", self.schemas[_named(fields["session"])]["properties"]
        ((field, schema),) = ((field, schema) for field, schema in fields.items() if schema.get("type") == "array")
        return [f"\ndef _entries(self) -> {_result(schema)}:", f"    return {path}.{_snake(field)}"]

    def _argument(self, field: str, schema: Schema) -> str:
        match schema:
            case {"anyOf": options}:
                return " | ".join(self._argument(field, option) for option in options if option.get("type") != "null")
            case {"$ref": _}:
                return "ScopeInput | ScopeView" if _named(schema) == "ScopeInput" else _named(schema)
            case {"const": value}:
                return f"Literal[{value!r}]"
            case {"enum": values}:
                return f"Literal{[value for value in values if value != '']}"
            case {"format": "date-time"}:
                return "datetime | str"
            case {"type": ["integer", "string"]}:
                self.milliseconds.add(field)
                return "datetime | int | str"
            case {"items": entry}:
                return f"Sequence[{self._argument(field, entry)}]"
            case {"additionalProperties": entry}:
                self.maps.add(field)
                return f"Mapping[str, {self._argument(field, entry)}]"
        return _PLAIN[schema["type"]]


def _result(schema: Schema) -> str:
    """An enumeration is a plain string here, because a newer server may add to it."""
    match schema:
        case {"anyOf": options}:
            return " | ".join(map(_result, options))
        case {"$ref": _}:
            return _named(schema)
        case {"items": entry}:
            return f"list[{_result(entry)}]"
        case {"additionalProperties": entry}:
            return f"dict[str, {'Any' if entry is True else _result(entry)}]"
    return "None" if schema["type"] == "null" else _PLAIN[schema["type"]]


def _named(schema: Schema) -> str:
    return str(schema["$ref"]).rpartition("/")[2]


def _request(operation: Schema) -> str:
    return _named(operation["requestBody"]["content"]["application/json"]["schema"])


def _reply(operation: Schema) -> str:
    return _named(operation["responses"]["200"]["content"]["application/json"]["schema"])


def _snake(name: str) -> str:
    """Pydantic's would turn `contentSha256` into `content_sha_256`."""
    return re.sub(r"(?<=.)(?=[A-Z])", "_", name).lower()


def _docstring(text: str, indent: str) -> str:
    text = re.sub(r"`[a-z]+[A-Z]\w*`", lambda name: _snake(name[0]), " ".join(text.split()))
    return textwrap.fill(f'"""{text}"""', 116, initial_indent=indent, subsequent_indent=indent) + "\n" if text else ""


def _module(about: str, *parts: str) -> str:
    return "\n".join([f'"""{about} Generated by `make openapi`."""', *parts]) + "\n"


def generate(document: Path, package: Path) -> None:
    folders = [package / "models", package / "_calls"]
    files = _Generator(json.loads(document.read_bytes())).files()
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    for name, text in files.items():
        (package / name).write_text(text, "utf-8")
    for command in (
        ["format"],
        ["check", "--fix-only"],
        ["format", "--config", "format.skip-magic-trailing-comma = true"],
    ):
        ruff = [sys.executable, "-m", "ruff", *command, "--quiet", "--no-cache", "--config", "pyproject.toml"]
        subprocess.run([*ruff, *folders], check=True)


if __name__ == "__main__":
    generate(Path(__file__).parents[1] / "api" / "openapi.json", Path(__file__).parent)
