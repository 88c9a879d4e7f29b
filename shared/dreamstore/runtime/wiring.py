"""All that operations and stages can ask for, by name. Each part is made at its first use, and then kept."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING

from dreamstore.adapters.system_clock import SystemClock
from dreamstore.api import injection, kinds
from dreamstore.api.dispatch import REQUEST_SECONDS, Dispatcher
from dreamstore.api.http import HttpReply, HttpRequest
from dreamstore.api.routes import answer_other, operation_of
from dreamstore.api.workflows import WORKFLOWS, stage_function
from dreamstore.core.deadline import Deadline
from dreamstore.core.secret import DeploymentSecret
from dreamstore.core.settings import Settings
from dreamstore.features.audit.trail import Trail
from dreamstore.jobs.launcher import Launcher
from dreamstore.jobs.runner import Runner
from dreamstore.jobs.sweeper import Sweeper
from dreamstore.jobs.workflow import Outcome, Stage
from dreamstore.ports.clock import Clock
from dreamstore.ports.metrics import Metrics
from dreamstore.ports.models import Embedder, LanguageModel, Reranker
from dreamstore.ports.search_index import SearchIndex
from dreamstore.ports.table import Table
from dreamstore.ports.workflows import JobRef, Workflows
from dreamstore.runtime import providers
from dreamstore.storage.database import Database

if TYPE_CHECKING:
    from dreamstore.features.erasure.scrubber import Scrubber
    from dreamstore.features.indexing.finder import Finder
    from dreamstore.features.indexing.indexer import Indexer


class Wiring(ABC):
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        kinds.declare_all()

    def handle(self, http: HttpRequest, seconds: float = REQUEST_SECONDS) -> HttpReply:
        operation = operation_of(http)
        return self.dispatcher.handle(operation, http, seconds) if operation else answer_other(http, self.settings)

    def empty_index(self) -> SearchIndex:
        """Replace the index with an empty one, in the embedder's space. Call it before anything uses `index`."""
        self.index = providers.opensearch_index(self.settings, self.embedder.space, create=True, drop=True)
        return self.index

    def frozen(self) -> AbstractContextManager[None]:
        """Within it, the main table reads as it did at the start, if it is of a kind that can. Write nothing there."""
        return nullcontext()

    def provide(self, name: str) -> object:
        return getattr(self, name)

    @cached_property
    @abstractmethod
    def tables(self) -> tuple[Table, Table]:
        """The main table and the audit table."""

    @cached_property
    @abstractmethod
    def secret(self) -> DeploymentSecret: ...

    @cached_property
    @abstractmethod
    def index(self) -> SearchIndex: ...

    @cached_property
    @abstractmethod
    def workflows(self) -> Workflows: ...

    @cached_property
    @abstractmethod
    def metrics(self) -> Metrics: ...

    @cached_property
    def clock(self) -> Clock:
        return SystemClock()

    @cached_property
    def embedder(self) -> Embedder:
        return providers.embedder(self.settings)

    @cached_property
    def reranker(self) -> Reranker | None:
        return providers.reranker(self.settings)

    @cached_property
    def language_model(self) -> LanguageModel | None:
        return providers.language_model(self.settings)

    @property
    def has_language_model(self) -> bool:
        """For what must know, and needs no right to call it."""
        return self.language_model is not None

    @cached_property
    def db(self) -> Database:
        return Database(self.tables[0], self.clock)

    @cached_property
    def trail(self) -> Trail:
        return Trail(Database(self.tables[1], self.clock), self.metrics)

    @cached_property
    def indexer(self) -> "Indexer":
        from dreamstore.features.indexing.indexer import Indexer

        return Indexer(self.db, self.index, self.embedder.space, self.metrics)

    @cached_property
    def finder(self) -> "Finder":
        from dreamstore.features.indexing.finder import Finder

        return Finder(self.db, self.index, self.embedder.space)

    @cached_property
    def scrubber(self) -> "Scrubber":
        from dreamstore.features.erasure.scrubber import Scrubber

        return Scrubber(self.db, self.index)

    @cached_property
    def launcher(self) -> Launcher:
        return Launcher(self.db, self.workflows, self.metrics)

    @cached_property
    def runner(self) -> Runner:
        def call(stage: Stage, job: JobRef, deadline: Deadline) -> Outcome:
            return injection.call(stage_function(stage), job, {"deadline": deadline}, self.provide)

        return Runner(self.db, WORKFLOWS, call)

    @cached_property
    def sweeper(self) -> Sweeper:
        return Sweeper(self.db, self.launcher, self.metrics, self.indexer.settle)

    @cached_property
    def dispatcher(self) -> Dispatcher:
        return Dispatcher(self.db, self.secret, self.trail, self.metrics, self.provide)
