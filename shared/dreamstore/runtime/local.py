"""The service in one process, with its background work on threads."""

import logging
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import cached_property

from dreamstore.adapters.local_worker import LocalWorker
from dreamstore.adapters.metrics import NoMetrics
from dreamstore.adapters.sqlite import SqliteTable
from dreamstore.api import injection
from dreamstore.api.operations import OPERATIONS
from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import DreamstoreError
from dreamstore.core.faults import describe_fault
from dreamstore.core.secret import DeploymentSecret
from dreamstore.core.settings import Settings
from dreamstore.core.time import SECOND_MS
from dreamstore.jobs.workflow import STAGE_SECONDS
from dreamstore.ports.metrics import Metrics
from dreamstore.ports.search_index import SearchIndex
from dreamstore.ports.table import Table
from dreamstore.runtime import providers
from dreamstore.runtime.data_folder import DataFolder
from dreamstore.runtime.wiring import Wiring

log = logging.getLogger(__name__)

_SWEEP_SECONDS = 5
_STOP_SECONDS = 5


class LocalWiring(Wiring):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.folder = DataFolder(settings.data_dir)
        self._opened = ExitStack()

    @cached_property
    def tables(self) -> tuple[Table, Table]:
        if self.settings.table_provider == "dynamodb":
            return providers.dynamodb_tables(self.settings)
        self.folder.create()
        main = self._opened.enter_context(closing(SqliteTable(self.folder.table)))
        # A power cut may lose the last audit records. In return, a read never waits for the disk.
        return main, self._opened.enter_context(closing(SqliteTable(self.folder.audit, durable=False)))

    @cached_property
    def secret(self) -> DeploymentSecret:
        return providers.stored_secret(self.settings.secret_arn) if self.settings.secret_arn else self.folder.secret()

    @cached_property
    def index(self) -> SearchIndex:
        if self.settings.index_provider == "opensearch":
            return providers.opensearch_index(self.settings, self.embedder.space, create=True)
        from dreamstore.adapters.embedded_index.index import EmbeddedIndex

        file = self.folder.private(self.folder.index)
        return self._opened.enter_context(closing(EmbeddedIndex(file, self.embedder.space)))

    @cached_property
    def workflows(self) -> LocalWorker:
        return LocalWorker(lambda: self.runner)

    @cached_property
    def metrics(self) -> Metrics:
        return NoMetrics()

    def empty_index(self) -> SearchIndex:
        if self.settings.index_provider == "opensearch":
            return super().empty_index()
        for suffix in ("-wal", "-shm", ""):
            self.folder.index.with_name(self.folder.index.name + suffix).unlink(missing_ok=True)
        return self.index

    def frozen(self) -> AbstractContextManager[None]:
        table = self.db.table
        return table.frozen() if isinstance(table, SqliteTable) else super().frozen()

    def close(self) -> None:
        self._opened.close()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Make every part, so that what is wrong shows now, and work in the background until the block ends."""
        wanted = {name for operation in OPERATIONS.values() for name in injection.needs(operation.function)}
        for name in sorted(wanted.intersection(dir(self)) | {"dispatcher", "sweeper", "scrubber"}):
            self.provide(name)
        self.sweeper.resume(Deadline.after(STAGE_SECONDS))
        stopping = threading.Event()
        housekeeper = threading.Thread(target=self._keep_house, args=[stopping], name="sweeper", daemon=True)
        housekeeper.start()
        self.workflows.begin(self.settings.workers)
        try:
            yield
        finally:
            stopping.set()
            self.workflows.stop(_STOP_SECONDS)
            housekeeper.join(_STOP_SECONDS)

    def _keep_house(self, stopping: threading.Event) -> None:
        while not stopping.wait(_SWEEP_SECONDS):
            try:
                self.sweeper.sweep(Deadline.after(STAGE_SECONDS))
                for table in self.tables:
                    if isinstance(table, SqliteTable):
                        table.drop_expired(self.db.now_ms() // SECOND_MS)
                        table.empty_log()
                        if table.wants_scrub:
                            self.scrubber.scrub("requested")
            except DreamstoreError as error:
                log.warning("A sweep failed: %s", error)
            except Exception as error:  # noqa: BLE001  The next sweep must still run.
                log.error("A sweep broke: %s", describe_fault(error))
