"""Asks a language model through `chat/completions`."""

from typing import Any

from pydantic import BaseModel, Field

from dreamstore.adapters.model_calls import instructions_with_schema
from dreamstore.adapters.openai_compatible.endpoint import Endpoint
from dreamstore.core.deadline import Deadline
from dreamstore.core.settings import OutputMode
from dreamstore.ports.models import Completion, Prompt

_CHARACTERS_PER_TOKEN = 4


class _Function(BaseModel):
    arguments: str


class _ToolCall(BaseModel):
    function: _Function


class _Message(BaseModel):
    content: str | None = None
    tool_calls: list[_ToolCall] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int
    completion_tokens: int


class _Reply(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class OpenAiLanguageModel:
    def __init__(self, endpoint: Endpoint, model: str, output: OutputMode, max_tokens: int) -> None:
        self._endpoint = endpoint
        self._model = model
        self._output = output
        self._max_tokens = max_tokens

    def complete(self, prompt: Prompt, deadline: Deadline) -> Completion:
        instructions = instructions_with_schema(prompt) if self._output == "json" else prompt.instructions
        body = {
            "model": self._model,
            "messages": [{"role": "system", "content": instructions}, {"role": "user", "content": prompt.data}],
            "max_tokens": self._max_tokens,
            "temperature": 0,
            **self._shape(prompt),
        }
        [reply] = self._endpoint.post("chat/completions", [body], _Reply, deadline)
        message, usage = reply.choices[0].message, reply.usage
        text = message.tool_calls[0].function.arguments if message.tool_calls else message.content or ""
        return Completion(  # A server that counts no tokens must not escape the budget.
            text=text,
            input_tokens=usage.prompt_tokens if usage else len(instructions + prompt.data) // _CHARACTERS_PER_TOKEN,
            output_tokens=usage.completion_tokens if usage else len(text) // _CHARACTERS_PER_TOKEN,
            cut_off=reply.choices[0].finish_reason == "length",
        )

    def _shape(self, prompt: Prompt) -> dict[str, Any]:
        if self._output == "tool":
            return {
                "tools": [{"type": "function", "function": {"name": prompt.name, "parameters": prompt.schema}}],
                "tool_choice": {"type": "function", "function": {"name": prompt.name}},
            }
        if self._output == "schema":
            schema = {"name": prompt.name, "schema": prompt.schema, "strict": True}
            return {"response_format": {"type": "json_schema", "json_schema": schema}}
        return {}
