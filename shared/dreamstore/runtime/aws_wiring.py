"""The service on AWS, for a Lambda function or an operator's command."""

from functools import cached_property

from dreamstore.adapters.aws_clients import aws_client
from dreamstore.adapters.metrics import CloudWatchMetrics
from dreamstore.adapters.step_functions import StepFunctions
from dreamstore.core.errors import Misconfigured
from dreamstore.core.secret import DeploymentSecret
from dreamstore.core.settings import ENV_PREFIX
from dreamstore.ports.metrics import Metrics
from dreamstore.ports.search_index import SearchIndex
from dreamstore.ports.table import Table
from dreamstore.ports.workflows import Workflows
from dreamstore.runtime import providers
from dreamstore.runtime.wiring import Wiring


class AwsWiring(Wiring):
    @cached_property
    def tables(self) -> tuple[Table, Table]:
        self._required("dynamodb_table")
        return providers.dynamodb_tables(self.settings)

    @cached_property
    def secret(self) -> DeploymentSecret:
        return providers.stored_secret(self._required("secret_arn"))

    @cached_property
    def index(self) -> SearchIndex:
        self._required("opensearch_endpoint")
        return providers.opensearch_index(self.settings, self.embedder.space)

    @cached_property
    def workflows(self) -> Workflows:
        return StepFunctions(aws_client("stepfunctions"), self._required("state_machine_prefix"))

    @cached_property
    def metrics(self) -> Metrics:
        return CloudWatchMetrics(self.settings.instance_name)

    def _required(self, name: str) -> str:
        if not (value := getattr(self.settings, name)):
            raise Misconfigured(f"{ENV_PREFIX}{name.upper()} is not set")
        return str(value)
