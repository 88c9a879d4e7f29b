"""What a cold Lambda function spends on imports, and how many round trips a hot request makes one after another.

Run `python -m benchmarks.cold_start`. It builds the bundle, which needs Linux and the runtime's version of Python.
"""

import json
import os
import platform
import statistics
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from uv import find_uv_bin

from dreamstore.api.http import HttpRequest
from dreamstore.core.scope import Confinement
from dreamstore.core.settings import Settings
from dreamstore.features.access.keys import create_key
from dreamstore.features.access.rows import Role
from dreamstore.runtime.deployments import as_variables
from dreamstore.runtime.local import LocalWiring
from dreamstore.runtime.wiring import Wiring
from infra import bundle

RUNS = 9
TARGET_RATIO = 1.5

_BASELINE = """
import boto3
from aws_lambda_powertools import Logger
from pydantic import BaseModel
mark()
boto3.client("dynamodb")
"""
# "Ready" makes every client that a first request would. Nothing is sent, so the secret's value is made up.
_HANDLER = """
import botocore.session, functions.{module}
from dreamstore.api.operations import OPERATIONS
from dreamstore.api.workflows import WORKFLOWS, stage_function
from dreamstore.runtime.aws import wiring
service = wiring()
{load}
mark()
from dreamstore.api.injection import needs
for part in needs(function):
    getattr(service, part, None)
"""
_OPERATION = "operation = OPERATIONS[{!r}]; function, _, _ = operation.function, operation.request, operation.reply"
_SECRET = "from dreamstore.adapters.aws_clients import aws_client; aws_client('secretsmanager')"
_STAGE = "function = stage_function(WORKFLOWS['ingest'].stages[0])"
_PROGRAMS = {
    "boto3, Powertools, pydantic": _BASELINE,
    **{
        name: _HANDLER.format(module="operations", load=_OPERATION.format(name)) + _SECRET
        for name in ("AddMemories", "SearchMemories", "GetMemoryTask", "ListMemories")
    },
    "plan_memories": _HANDLER.format(module="stages", load=_STAGE),
}
_SETTINGS = {
    **dict.fromkeys(("embedding_provider", "rerank_provider", "llm_provider"), "bedrock"),
    **dict.fromkeys(("dynamodb_table", "dynamodb_audit_table", "state_machine_prefix"), "unused"),
    "opensearch_endpoint": "https://127.0.0.1",
    "opensearch_signing": "aoss",
}
_AWS = {
    **dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "unused"),
    **dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), os.devnull),
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def cold_cpu_ms(folder: Path) -> dict[str, list[float]]:
    """The median CPU time of each program when it has imported, and when it is ready. They take turns."""
    find = [find_uv_bin(), "python", "find", "--no-project", bundle.PYTHON]
    python = subprocess.check_output(find, text=True).strip()
    samples: dict[str, list[list[float]]] = {name: [] for name in _PROGRAMS}
    for _ in range(RUNS):
        for name, program in _PROGRAMS.items():
            timed = f"import time\ndef mark(): print(time.process_time() * 1000)\n{program}\nmark()"
            printed = subprocess.check_output([python, "-c", timed], cwd=folder, env=_AWS | as_variables(_SETTINGS))
            samples[name].append([float(line) for line in printed.split()])
    return {name: [statistics.median(column) for column in zip(*runs, strict=True)] for name, runs in samples.items()}


def round_trips(wiring: Wiring) -> dict[str, Counter[str]]:
    """Calls of the ports, each of which is one round trip on AWS: a large batch's requests go side by side."""
    key = create_key(wiring.db, wiring.secret, Role.ADMIN, Confinement()).api_key
    scope = dict.fromkeys(("appId", "tenantId", "agentId", "runId"), "one")

    def call(operation: str, **fields: Any) -> Counter[str]:
        body = json.dumps({"memoryStoreName": "trips", **fields}).encode()
        with _counted(wiring) as counts:
            reply = wiring.handle(HttpRequest("POST", f"/{operation}", {"authorization": f"Bearer {key}"}, body))
        if reply.status != 200:
            raise RuntimeError(reply.body.decode())
        return counts

    def said(first: int) -> list[dict[str, str]]:
        numbers = range(first, first + 20)
        return [{"role": "user", "content": f"Locker {n} is mine.", "messageId": f"m{n}"} for n in numbers]

    call("CreateMemoryStore")
    for first in (0, 20, 40):
        call("AddMemories", scope=scope, messages=said(first), sync=True)
    search = {"scope": scope, "query": "Which locker is mine?"}
    return {
        "AddMemories, async": call("AddMemories", scope=scope, messages=said(60), sync=False, clientToken="once"),
        "SearchMemories, topK 1": call("SearchMemories", topK=1, **search),
        "SearchMemories, topK 50": call("SearchMemories", topK=50, **search),
        "SearchMemories, topK 50 and evidence": call("SearchMemories", topK=50, includeEvidence=True, **search),
    }


@contextmanager
def _counted(wiring: Wiring) -> Iterator[Counter[str]]:
    counts: Counter[str] = Counter()
    methods: list[tuple[str, object, str]] = [
        *(("DynamoDB", table, method) for table in wiring.tables for method in ("get", "query", "write")),
        ("OpenSearch", wiring.index, "search"),
        ("Bedrock", wiring.embedder, "embed_query"),
        ("Bedrock", wiring.reranker, "relevance"),
        ("Step Functions", wiring.workflows, "start"),
    ]

    def counting(service: str, method: Callable[..., object]) -> Callable[..., object]:
        def call(*arguments: object) -> object:
            counts[service] += 1
            return method(*arguments)

        return call

    for service, part, name in methods:
        setattr(part, name, counting(service, getattr(part, name)))
    try:
        yield counts
    finally:
        for _, part, name in methods:
            delattr(part, name)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        bundle.build(folder / "bundle", "x86_64" if platform.machine() == "x86_64" else "arm64")
        times = cold_cpu_ms(folder / "bundle")
        print(f"{'CPU, median of ' + str(RUNS):<40}{'imported':>16}{'clients made':>16}   (target: {TARGET_RATIO}x)")
        baseline = next(iter(times.values()))
        for program, row in times.items():
            cells = (f"{ms:.0f} ms {ms / base:.2f}x" for ms, base in zip(row, baseline, strict=True))
            print(f"{program:<40}" + "".join(f"{cell:>16}" for cell in cells))
        with closing(LocalWiring(Settings(data_dir=folder / "data"))) as wiring:
            print("\nRound trips, audit included (targets for DynamoDB: 4 for a write, 5 for a search)")
            for request, counts in round_trips(wiring).items():
                print(f"{request:<40}" + ", ".join(f"{service} {count}" for service, count in counts.items()))


if __name__ == "__main__":
    main()
