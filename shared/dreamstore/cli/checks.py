"""What `dreamstore doctor` tries. To add a check, write a function that says what it saw, and list it in `CHECKS`."""

import json
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import httpx

from dreamstore.core.deadline import Deadline
from dreamstore.core.time import SECOND_MS, format_ms, parse_time, to_ms
from dreamstore.features.access.signatures import SigningKey, body_digest

TASK_SECONDS = 90

_SCOPE = {"appId": "doctor", "tenantId": "doctor", "agentId": "doctor", "runId": "doctor"}
_FACTS = "I am allergic to peanuts. I live in Lisbon, where I work as a piano tuner."
_QUESTION = "Which food must the user avoid?"

Json = dict[str, Any]


class Problem(Exception):
    """What is wrong, for the person who runs the service."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


@dataclass
class Trial:
    http: httpx.Client
    key: str
    store: str = field(default_factory=lambda: f"doctor_{secrets.token_hex(6)}")
    has_store: bool = False

    def call(self, operation: str, **fields: object) -> Json:
        """Call an operation on the scratch store."""
        body = {"memoryStoreName": self.store, **fields}
        return self.send("POST", f"/{operation}", json=body, headers={"authorization": f"Bearer {self.key}"})

    def send(self, method: str, path: str, **options: Any) -> Json:
        return dict(self.exchange(method, path, **options).json())

    def exchange(self, method: str, path: str, **options: Any) -> httpx.Response:
        try:
            reply = self.http.request(method, path, **options)
        except httpx.HTTPError as error:
            raise Problem(f"no answer from {self.http.base_url} ({error}): check --url, and that it runs") from error
        status = reply.status_code
        if "x-ots-requestid" not in reply.headers:
            raise Problem(f"{path} got HTTP {status} from something other than Dreamstore: check --url", status)
        if not reply.is_success:
            raise Problem(f"{reply.json()['message']} (HTTP {status})", status)
        return reply


@dataclass(frozen=True)
class Check:
    name: str
    run: Callable[[Trial], str]
    is_essential: bool = False
    """Whether the checks after it are pointless if it fails."""


def service(trial: Trial) -> str:
    mode = trial.send("GET", "/health")["extractionMode"]
    return f"{trial.http.base_url} answers, in {mode} mode"


def storage(trial: Trial) -> str:
    if not trial.key:
        raise Problem("no key: give --key or set DREAMSTORE_API_KEY. `dreamstore keys create` makes one")
    try:
        trial.call("CreateMemoryStore", description="Made by dreamstore doctor, and safe to delete")
    except Problem as problem:
        if problem.status in (401, 403):
            raise Problem(f"{problem}: this needs an admin key that is not confined") from problem
        raise
    trial.has_store = True
    return f"the key works, and made the scratch store {trial.store}"


def index(trial: Trial) -> str:
    try:
        _search(trial)
    except Problem:  # A collection that has scaled to zero may take longer to wake than a request may last.
        _search(trial)
    return "the embedding model and the index answer"


def extraction(trial: Trial) -> str:
    written = trial.call("AddMemories", scope=_SCOPE, messages=[{"role": "user", "content": _FACTS}], sync=False)
    patience = Deadline.after(TASK_SECONDS)
    while (task := trial.call("GetMemoryTask", requestId=written["requestId"])["task"])["status"] != "completed":
        if task["status"] not in ("queued", "running") or not patience.remaining:
            raise Problem(f"the task is {task['status']}: {task.get('lastError') or 'no workflow has finished it'}")
        time.sleep(0.5)
    if not task.get("derivedUnitIds"):
        raise Problem("the task completed, but found nothing to remember in plain facts: check the language model")
    return "a message became memories in the background"


def search(trial: Trial) -> str:
    reply = _search(trial)
    if warnings := reply.get("warnings"):
        raise Problem(" ".join(warnings))
    if not any("peanut" in hit["unit"]["text"].lower() for hit in reply["results"]):
        raise Problem("what was just remembered was not found")
    return "what was just remembered is found, with no warning"


def audit(trial: Trial) -> str:
    if not trial.call("ListMemoryStoreRequests", scope=_SCOPE)["requests"]:
        raise Problem("these requests left no audit record: check the audit table, and the service's log")
    return "requests are recorded"


def signatures(trial: Trial) -> str:
    """Tablestore's clients refuse a reply whose signature a gateway has dropped, renamed or invalidated."""
    _, key_id, secret = trial.key.split("_")
    key, body = SigningKey(key_id, secret.encode()), json.dumps({"memoryStoreName": trial.store}).encode()
    now = format_ms(int(time.time() * SECOND_MS))
    headers = {"x-ots-accesskeyid": key_id, "x-ots-date": now, "x-ots-contentmd5": body_digest(body)}
    headers["x-ots-signature"] = key.request_signature("GetMemoryStore", headers)
    reply = trial.exchange("POST", "/GetMemoryStore", content=body, headers=headers)
    signed_ms = to_ms(parse_time(reply.headers.get("x-ots-date", now)))
    for name, value in key.reply_headers("GetMemoryStore", reply.headers, reply.content, signed_ms).items():
        if reply.headers.get(name) != value:
            raise Problem(
                f"the gateway lost or spoiled the reply's {name} header: Tablestore's clients need an API key"
            )
    return "a signed request is accepted, and its reply's signature holds"


def clean_up(trial: Trial) -> None:
    if trial.has_store:
        trial.call("DeleteMemoryStore")


def _search(trial: Trial) -> Json:
    return trial.call("SearchMemories", scope=_SCOPE, query=_QUESTION, enableRerank=True)


CHECKS = [
    Check("service", service, is_essential=True),
    Check("storage", storage, is_essential=True),
    Check("index", index, is_essential=True),
    Check("extraction", extraction, is_essential=True),
    Check("search", search),
    Check("audit", audit),
    Check("signatures", signatures),
]
