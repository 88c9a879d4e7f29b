"""Asks a language model through Bedrock's Converse operation."""

import json
from typing import TYPE_CHECKING, Any

from dreamstore.adapters.bedrock.calls import call_model
from dreamstore.adapters.model_calls import instructions_with_schema
from dreamstore.core.deadline import Deadline
from dreamstore.core.settings import OutputMode
from dreamstore.ports.models import Completion, Prompt

if TYPE_CHECKING:
    from types_boto3_bedrock_runtime import BedrockRuntimeClient

DEFAULT_MODEL = "us.anthropic.claude-sonnet-4-6"
_CUT_OFF = ("max_tokens", "model_context_window_exceeded")


class BedrockLanguageModel:
    def __init__(self, client: "BedrockRuntimeClient", model: str, output: OutputMode, max_tokens: int) -> None:
        self._client = client
        self._model = model
        self._output = output
        self._max_tokens = max_tokens

    def complete(self, prompt: Prompt, deadline: Deadline) -> Completion:
        return call_model(self._model, self._converse, [prompt], deadline)[0]

    def _converse(self, prompt: Prompt) -> Completion:
        reply = self._client.converse(
            modelId=self._model,
            system=[{"text": instructions_with_schema(prompt) if self._output == "json" else prompt.instructions}],
            messages=[{"role": "user", "content": [{"text": prompt.data}]}],
            inferenceConfig={"maxTokens": self._max_tokens},
            **self._shape(prompt),
        )
        blocks = reply["output"]["message"]["content"] if "message" in reply["output"] else []
        inputs = [json.dumps(block["toolUse"]["input"]) for block in blocks if "toolUse" in block]
        return Completion(
            text=inputs[0] if inputs else "".join(block.get("text", "") for block in blocks),
            input_tokens=reply["usage"]["inputTokens"],
            output_tokens=reply["usage"]["outputTokens"],
            cut_off=reply["stopReason"] in _CUT_OFF,
        )

    def _shape(self, prompt: Prompt) -> dict[str, Any]:
        if self._output == "tool":
            tool = {"toolSpec": {"name": prompt.name, "inputSchema": {"json": prompt.schema}}}
            return {"toolConfig": {"tools": [tool], "toolChoice": {"tool": {"name": prompt.name}}}}
        if self._output == "schema":
            structure = {"jsonSchema": {"name": prompt.name, "schema": json.dumps(prompt.schema)}}
            return {"outputConfig": {"textFormat": {"type": "json_schema", "structure": structure}}}
        return {}
