"""Counts that an operator watches. A name never holds user text."""

from enum import StrEnum
from typing import Protocol


class Metric(StrEnum):
    SERVER_ERRORS = "ServerErrors"
    AUDIT_FAILURES = "AuditFailures"
    FAILED_TASKS = "FailedTasks"
    WORKFLOW_START_FAILURES = "WorkflowStartFailures"
    RESTARTED_JOBS = "RestartedJobs"
    INDEX_FAILURES = "IndexFailures"
    INDEX_BACKLOG_SECONDS = "IndexBacklogSeconds"


class Metrics(Protocol):
    def add(self, metric: Metric, value: float = 1) -> None: ...
