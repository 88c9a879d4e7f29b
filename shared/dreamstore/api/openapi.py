"""Generates `openapi.json` from the operation table: `python -m dreamstore.api.openapi`."""

import inspect
import json
from pathlib import Path
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, models_json_schema

from dreamstore.api.operations import OPERATIONS, Operation
from dreamstore.core.wire import Reply

FILE = Path(__file__).with_name("openapi.json")

_MODE: JsonSchemaMode = "validation"


class Error(Reply):
    code: str
    message: str
    request_id: str


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def render() -> str:
    models = {Error, *(model for operation in OPERATIONS.values() for model in (operation.request, operation.reply))}
    refs, schemas = models_json_schema(
        [(model, _MODE) for model in sorted(models, key=lambda model: model.__name__)],
        ref_template="#/components/schemas/{model}",
        schema_generator=_Untitled,
    )
    content = {model: {"application/json": {"schema": refs[model, _MODE]}} for model in models}
    document = {
        "openapi": "3.1.0",
        "info": {"title": "Dreamstore", "version": "1", "description": "Long-term memory for AI agents."},
        "security": [{"bearer": []}, {"apiKey": []}],
        "paths": {f"/{name}": {"post": _describe(operation, content)} for name, operation in OPERATIONS.items()},
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer"},
                "apiKey": {"type": "apiKey", "in": "header", "name": "x-ots-apikey"},
            },
        },
    }
    return json.dumps(document, indent=1) + "\n"


def _describe(operation: Operation, content: dict[Any, Any]) -> dict[str, Any]:
    return {
        "operationId": operation.name,
        "tags": [operation.feature],
        "description": f"{inspect.getdoc(operation.function)} Needs the role `{operation.role}`.",
        "requestBody": {"required": True, "content": content[operation.request]},
        "responses": {
            "200": {"description": "Done.", "content": content[operation.reply]},
            "default": {"description": "An error.", "content": content[Error]},
        },
    }


if __name__ == "__main__":
    FILE.write_text(render(), "utf-8")
