"""The HTTP API: a route and a function for each operation."""

import json

from aws_cdk import aws_apigatewayv2 as gateway
from aws_cdk import aws_logs as logs
from aws_cdk.aws_apigatewayv2_integrations import HttpLambdaIntegration
from constructs import Construct

from dreamstore.api.operations import OPERATIONS
from infra.access import Access, of_operation
from infra.compute import Functions
from infra.environments import Environment
from infra.findings import accept

_FUNCTION_SECONDS = 29  # The gateway hangs up after 30.
_ACCESS_LOG = {  # The route stands in for the path, which holds whatever the caller typed.
    "time": "$context.requestTime",
    "gateway_request_id": "$context.requestId",
    "function_request_id": "$context.integration.requestId",
    "source_ip": "$context.identity.sourceIp",
    "route": "$context.routeKey",
    "status": "$context.status",
    "latency_ms": "$context.responseLatency",
    "error": "$context.error.responseType",
}


def http_api(scope: Construct, environment: Environment, functions: Functions, log: logs.LogGroup) -> gateway.HttpApi:
    fallback = functions.add("api-fallback", "operations.fallback", Access.CALL_OPERATIONS, _FUNCTION_SECONDS)
    api = gateway.HttpApi(
        scope,
        "Api",
        api_name=environment.prefix,
        create_default_stage=False,
        default_integration=HttpLambdaIntegration("Function", fallback),
    )
    for name, operation in OPERATIONS.items():
        handler = f"operations.{operation.function_name}"
        function = functions.add(f"api-{name}", handler, of_operation(operation), _FUNCTION_SECONDS)
        integration = HttpLambdaIntegration("Function", function)
        api.add_routes(path=f"/{name}", methods=[gateway.HttpMethod.POST], integration=integration)
    rate = environment.requests_per_second
    stage = gateway.HttpStage(
        api,
        "Stage",
        http_api=api,
        stage_name="$default",
        auto_deploy=True,
        throttle=gateway.ThrottleSettings(rate_limit=rate, burst_limit=2 * rate),
    )
    resource = stage.node.default_child
    assert isinstance(resource, gateway.CfnStage)
    resource.access_log_settings = gateway.CfnStage.AccessLogSettingsProperty(
        destination_arn=log.log_group_arn, format=json.dumps(_ACCESS_LOG)
    )
    accept(api, "APIG4", "Each function checks the key: an authorizer sees no body, so it could not check a signature.")
    return api
