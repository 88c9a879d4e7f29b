"""Workflows as Step Functions executions."""

import json
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING

from dreamstore.adapters.aws_clients import aws_errors
from dreamstore.ports.workflows import JobRef

if TYPE_CHECKING:
    from types_boto3_stepfunctions import SFNClient


class StepFunctions:
    def __init__(self, client: "SFNClient", arn_prefix: str) -> None:
        """A workflow's name completes `arn_prefix` to the ARN of its state machine."""
        self._client = client
        self._arn_prefix = arn_prefix

    def start(self, job: JobRef) -> None:
        with aws_errors("Step Functions"), suppress(self._client.exceptions.ExecutionAlreadyExists):
            self._client.start_execution(
                stateMachineArn=self._arn_prefix + job.workflow,
                name=f"{job.job_id}-{job.attempt}",
                input=json.dumps({"job": asdict(job)}),
            )
