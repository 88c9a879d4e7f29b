"""Identifiers: 32 hexadecimal digits, random or derived."""

import hashlib
import json
import secrets


def new_id() -> str:
    return secrets.token_hex(16)


def derived_id(*parts: object) -> str:
    """The same for the same parts, so that repeated work names its results alike."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def shard_of(name: str, shards: int) -> int:
    return int(derived_id(name)[:8], 16) % shards
