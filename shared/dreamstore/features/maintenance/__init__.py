"""An operator's work on the storage itself: export, import, verify and reindex."""
