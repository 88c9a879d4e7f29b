"""Ways to watch and to break the parts of an in-process service."""

from contextlib import contextmanager

import pytest

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Unavailable
from dreamstore.ports.table import Put

sqlite_only = pytest.mark.parametrize("backend", ["sqlite"])


class Crash(BaseException):
    """The death of a process: nothing in the service catches it."""


@contextmanager
def around(part, method, wrapper):
    """Within the block, `wrapper(original, *arguments)` stands in for the method."""
    original = getattr(part, method)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(part, method, lambda *arguments, **options: wrapper(original, *arguments, **options))
        yield


@contextmanager
def down(part, *methods, error=None):
    def fail(*_arguments, **_options):
        raise error or Unavailable("it is down")

    with pytest.MonkeyPatch.context() as patch:
        for method in methods:
            patch.setattr(part, method, fail)
        yield


class Ledger:
    """Remembers where the service writes from now on, so that a test can see what is left without a scan."""

    def __init__(self, service):
        self._index = service.wiring.index
        self._keys = {table: set() for table in service.wiring.tables}
        self._refs = set()
        for table, keys in self._keys.items():
            table.write = self._noting_rows(table.write, keys)
        self._index.write = self._noting_documents(self._index.write)

    def rows(self):
        return [row for table, keys in self._keys.items() for row in table.get(keys).values()]

    def kinds(self):
        return {row.data.split(" ")[0] for row in self.rows()}

    def documents(self):
        return [ref for tenant, ref in self._refs if self._index.revisions(tenant, [ref], Deadline.after(60))]

    @staticmethod
    def _noting_rows(write, keys):
        def noting(actions):
            keys.update(action.key for action in actions if isinstance(action, Put))
            write(actions)

        return noting

    def _noting_documents(self, write):
        def noting(tenant, puts, deletes, deadline):
            self._refs.update((tenant, document.ref) for document in puts)
            write(tenant, puts, deletes, deadline)

        return noting


class LaggingIndex:
    """Shows writes only after `refresh`, as OpenSearch Serverless does."""

    lag_seconds = 10

    def __init__(self, index):
        self.search, self.revisions, self._write = index.search, index.revisions, index.write
        self.refs, self.scrub = index.refs, index.scrub
        self.unseen = []

    def write(self, tenant, puts, deletes, _deadline):
        self.unseen.append((tenant, puts, deletes))

    def refresh(self):
        while self.unseen:
            self._write(*self.unseen.pop(0), Deadline.after(60))
