"""How far an import has come."""

from dreamstore.features.erasure.rows import upkeep_partition
from dreamstore.ports.table import Key
from dreamstore.storage.keys import join
from dreamstore.storage.records import Record


class ImportCursor(Record):
    """Committed with each batch, and deleted with the last."""

    kind = "import"
    store: str
    digest: str
    """Of the file, so that only the same one goes on from here."""
    line: int = 0
    epoch: int = 0
    """That of the tenant at `line`."""

    @property
    def key(self) -> Key:
        return Key(upkeep_partition(self.store), join(self.kind, self.digest))
