"""The names that requests, replies and stored rows share."""

from typing import Literal

TaskType = Literal["memory", "skill", "profile"]
ApplyMode = Literal["proposal", "safe_auto"]
ScopeOutputMode = Literal["preserve_scope", "promote_scope"]
Effort = Literal["low", "high"]
DreamStatus = Literal[
    "queued", "running", "planning", "applying", "completed", "completed_with_failures", "failed", "cancelled"
]
ActionType = Literal["ADD", "UPDATE", "DELETE", "MERGE", "NOOP", "EMIT_SKILL", "EMIT_PROFILE"]
ActionStatus = Literal["proposed", "applied", "skipped", "failed"]
SkipReason = Literal[
    "stale_target_memory",
    "missing_source",
    "conflicting_action",
    "task_cancelled",
    "noop_nothing_to_apply",
    "superseded_by_skill",
    "superseded_by_profile",
    "undone",
]

EMITTED = ("EMIT_SKILL", "EMIT_PROFILE")
