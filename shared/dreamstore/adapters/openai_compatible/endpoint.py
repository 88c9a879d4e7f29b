"""Posting JSON to an endpoint. Servers quote the request in some errors, so only the status is reported."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, SecretStr, ValidationError

from dreamstore.adapters.model_calls import call_service
from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import DreamstoreError, Misconfigured, Throttled, Unavailable

R = TypeVar("R", bound=BaseModel)

_CONNECT_SECONDS = 5.0
_LONGEST_CALL_SECONDS = 3600.0


class Endpoint:
    def __init__(self, base_url: str, api_key: SecretStr | None) -> None:
        headers = {"authorization": f"Bearer {api_key.get_secret_value()}"} if api_key else {}
        try:
            self._client = httpx.Client(base_url=base_url, headers=headers)
        except (httpx.InvalidURL, UnicodeError):
            raise Misconfigured("a model's base URL or API key is malformed") from None
        self.name = f"the model endpoint at {self._client.base_url.netloc.decode()}"

    def post(self, path: str, bodies: Sequence[Mapping[str, Any]], reply: type[R], deadline: Deadline) -> list[R]:
        def send(body: Mapping[str, Any]) -> R:
            # A little past the deadline, so that the caller reports it. Hanging up then stops the server's work.
            timeout = httpx.Timeout(min(deadline.remaining + 1, _LONGEST_CALL_SECONDS), connect=_CONNECT_SECONDS)
            try:
                response = self._client.post(path, json=body, timeout=timeout)
            except httpx.HTTPError as error:
                raise Unavailable(f"cannot reach {self.name} ({type(error).__name__})") from None
            if not response.is_success:
                raise self._refusal(path, response.status_code)
            try:
                return reply.model_validate_json(response.content)
            except ValidationError:
                raise Unavailable(f"{self.name} did not answer {path} in the OpenAI format") from None

        return call_service(self.name, send, bodies, deadline)

    def _refusal(self, path: str, status: int) -> DreamstoreError:
        if status == httpx.codes.TOO_MANY_REQUESTS:
            return Throttled(f"{self.name} is throttling {path}")
        if status == httpx.codes.REQUEST_TIMEOUT or httpx.codes.is_server_error(status):
            return Unavailable(f"{self.name} failed at {path} (HTTP {status})")
        if status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            advice = "its API key"
        elif status == httpx.codes.NOT_FOUND or httpx.codes.is_redirect(status):
            advice = "the model's name and the base URL, which usually ends in /v1"
        else:
            advice = "the model's name and context size and, for a language model, DREAMSTORE_LLM_OUTPUT"
        return Misconfigured(f"{self.name} refused {path} (HTTP {status}): check {advice}")
