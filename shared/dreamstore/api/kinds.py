"""Every feature's kinds of row. A purge, a sweep or a deletion may meet rows that its own feature never names."""

from importlib import import_module

_FEATURES = ("access", "audit", "stores", "memories", "ingest", "dreams", "files", "erasure", "maintenance")


def declare_all() -> None:
    for feature in _FEATURES:
        import_module(f"dreamstore.features.{feature}.rows")
