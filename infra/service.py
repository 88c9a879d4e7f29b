"""The stack that holds no data: the API, the functions, the workflows and their monitoring."""

from aws_cdk import Acknowledgment, CfnOutput, CustomResource, Duration, RemovalPolicy, Stack, Validations
from aws_cdk import aws_logs as logs
from aws_cdk import aws_ssm as ssm

from dreamstore.runtime.deployments import as_variables, settings_parameter
from infra.access import Access
from infra.compute import Functions
from infra.data import Data
from infra.environments import Environment, NewCollection
from infra.gateway import http_api
from infra.monitoring import Monitoring
from infra.roles import Roles, state_machine_prefix
from infra.search import Search, data_policy
from infra.workflows import FUNCTION_SECONDS, Background

_SHAPES_THE_INDEX = ("opensearch_", "embedding_")


def build_service(stack: Stack, environment: Environment, data: Data, search: Search) -> None:
    settings = _settings(environment, data, search)
    log = _log(stack, "Log", environment)
    roles = Roles(stack, environment, data, search, log)
    functions = Functions(stack, environment, roles, log, as_variables(settings))

    api = http_api(stack, environment, functions, _log(stack, "AccessLog", environment))
    monitoring = Monitoring(stack, environment, api, Background(stack, environment, functions))

    users_of_the_index = list(functions.made)
    ensure = functions.add("ensure-index", "stages.ensure_index", Access.CREATE_INDEX, FUNCTION_SECONDS)
    index = CustomResource(
        stack,
        "Index",
        service_token=ensure.function_arn,
        service_timeout=Duration.seconds(2 * FUNCTION_SECONDS),
        properties={name: value for name, value in settings.items() if name.startswith(_SHAPES_THE_INDEX)},
    )
    Validations.of(index).acknowledge(
        Acknowledgment(id="CloudFormation-Validate::W9003", reason="CDK itself writes the timeout as a string.")
    )
    if isinstance(environment.search, NewCollection):
        index.node.add_dependency(data_policy(stack, environment, environment.search, roles.made))
    for function in users_of_the_index:  # Settings that do not fit the index must never reach them.
        function.node.add_dependency(index)

    ssm.StringParameter(
        stack,
        "Settings",
        parameter_name=settings_parameter(environment.name),
        description="What `dreamstore --env` reads to find this environment",
        string_value=stack.to_json_string(settings),
    )
    CfnOutput(stack, "Url", value=api.api_endpoint)
    CfnOutput(stack, "AlarmTopic", value=monitoring.topic.topic_arn)


def _settings(environment: Environment, data: Data, search: Search) -> dict[str, str]:
    return {name: str(value) for name, value in environment.chosen_settings.items()} | {
        "instance_name": environment.prefix,
        "secret_arn": data.secret_arn,
        "table_provider": "dynamodb",
        "dynamodb_table": data.table.table_name,
        "dynamodb_audit_table": data.audit_table.table_name,
        "index_provider": "opensearch",
        "opensearch_endpoint": search.endpoint,
        "opensearch_signing": search.signing,
        "state_machine_prefix": state_machine_prefix(environment),
    }


def _log(stack: Stack, name: str, environment: Environment) -> logs.LogGroup:
    return logs.LogGroup(
        stack,
        name,
        retention=logs.RetentionDays[environment.log_retention],
        removal_policy=RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE if environment.protect_data else RemovalPolicy.DESTROY,
    )
