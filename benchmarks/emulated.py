"""Recall over HTTP on the adapters that AWS uses: DynamoDB as moto imitates it, and a real OpenSearch.

Both are started by the test suite's fixtures, so the measurement runs under pytest. Run `.ci/install-opensearch` first.
"""

import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest

from benchmarks import locomo, recall
from benchmarks.calls import Store, connected
from benchmarks.in_process import admin_key
from benchmarks.locomo import Conversation
from benchmarks.report import parser_for
from dreamstore.adapters.aws_clients import aws_client
from dreamstore.adapters.dynamodb import table_definition
from dreamstore.core.deadline import Deadline
from dreamstore.core.settings import Settings
from dreamstore.core.time import SECOND_MS
from dreamstore.runtime import server
from dreamstore.runtime.local import LocalWiring
from dreamstore.storage.indexed import FIRST_LOOK_MS

_PLUGINS = ("-p", "tests.support.aws", "-p", "tests.support.opensearch")


@dataclass(eq=False)
class Trial:
    """Carries the conversations into pytest, and the table out."""

    conversations: Sequence[Conversation]
    table: str = ""

    @pytest.fixture
    def trial(self) -> "Trial":
        return self


@pytest.mark.usefixtures("aws")
def test_recall(trial: Trial, opensearch_url: str, tmp_path: Path) -> None:
    for name in ("main", "audit"):
        aws_client("dynamodb").create_table(**table_definition(name))
    settings = Settings(
        data_dir=tmp_path,
        table_provider="dynamodb",
        dynamodb_table="main",
        dynamodb_audit_table="audit",
        index_provider="opensearch",
        opensearch_endpoint=opensearch_url,
        opensearch_lag_seconds=1,
    )
    with closing(LocalWiring(settings)) as wiring, _served(wiring) as url, connected(url, admin_key(wiring)) as post:
        store = Store(post, "emulated")
        store.call("CreateMemoryStore")
        recall.remember(store, trial.conversations)
        # One sweep drops the last markers, so that every candidate comes from OpenSearch.
        time.sleep(FIRST_LOOK_MS / SECOND_MS)
        wiring.sweeper.sweep(Deadline.after(600))
        trial.table = recall.table(recall.ask_in_modes(store, trial.conversations))


@contextmanager
def _served(wiring: LocalWiring) -> Iterator[str]:
    """On a thread, as moto lives in this process. There is no regular sweep, for which moto would sort every row."""
    http = server.configure(server.asgi_app(wiring.handle), None, None)
    with server.listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=http.run, args=[[listener]])
        thread.start()
        wiring.workflows.begin(1)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            http.should_exit = True
            thread.join()
            wiring.workflows.stop(5)


def run(conversations: Sequence[Conversation]) -> str:
    trial = Trial(conversations)
    with redirect_stdout(sys.stderr):
        if pytest.main([__file__, "--quiet", *_PLUGINS], plugins=[trial]):
            raise SystemExit("recall could not be measured on DynamoDB's adapter and OpenSearch")
    return trial.table


if __name__ == "__main__":
    print(run(locomo.read(parser_for("benchmarks.emulated", __doc__).parse_args().file)))
