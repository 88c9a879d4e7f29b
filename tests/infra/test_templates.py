"""The synthesized templates. Synthesis itself fails on any finding of cdk-nag that is not accepted with a reason."""

import json
import re
import subprocess

import pytest

from dreamstore.adapters.bedrock.language_model import DEFAULT_MODEL
from dreamstore.adapters.dynamodb import table_definition
from dreamstore.api.operations import OPERATIONS
from infra.access import all_stages
from infra.environments import Environment
from tests.support.deployed_templates import synthesize, tool, tool_environment

pytestmark = pytest.mark.servers

PARTS = ("data", "search", "service")
DOMAIN = "arn:aws:es:eu-west-1:123456789012:domain/memories"


def run(program, *arguments, folder):
    result = subprocess.run([program, *arguments], cwd=folder, env=tool_environment(folder), capture_output=True)
    assert result.returncode == 0, (result.stdout + result.stderr).decode()
    return result.stdout.decode()


def granted(assembly, function):
    """The actions of a function's role, each with its resources as text."""
    name = f"{assembly.environment.prefix}-{function}"
    [role] = [each["Role"] for each in assembly.properties("Lambda::Function") if each["FunctionName"] == name]
    [policy] = assembly.resources("IAM::Role")[role["Fn::GetAtt"][0]]["Properties"]["Policies"]
    actions = {}
    for statement in policy["PolicyDocument"]["Statement"]:
        for action in statement["Action"] if isinstance(statement["Action"], list) else [statement["Action"]]:
            actions[action] = actions.get(action, "") + json.dumps(statement["Resource"])
    return actions


@pytest.fixture(scope="module")
def on_a_domain(tmp_path_factory):
    fields = {
        "search": {"endpoint": "https://search.example", "arn": DOMAIN},
        "settings": {"llm_model": "eu.anthropic.claude-sonnet-4-6", "rerank_region": "eu-central-1"},
        "alarm_email": "oncall@example.com",
    }
    environment = Environment.model_validate({"name": "eu", "account": "123456789012", "region": "eu-west-1"} | fields)
    return synthesize(tmp_path_factory.mktemp("domain"), environment)


def test_every_environment_passes_cfn_lint(shipped, on_a_domain, tmp_path):
    templates = [path for each in (*shipped.values(), on_a_domain) for path in each.folder.glob("*.template.json")]

    # W3005 is about the DependsOn that CDK adds beside a reference.
    assert run(tool("cfn-lint"), "--ignore-checks", "W3005", "--template", *templates, folder=tmp_path).strip() == ""


def test_a_finding_of_cdk_nag_stops_the_synthesis(shipped, tmp_path, monkeypatch):
    monkeypatch.setattr("infra.data.accept", lambda *_: None)

    with pytest.raises(RuntimeError, match="AwsSolutions-SMG4"):
        synthesize(tmp_path, shipped["dev"].environment)


def test_sam_validates_and_builds_the_service(assembly, tmp_path):
    sam, template = tool("aws-sam-cli", "sam"), assembly.path("service")

    assert "is a valid SAM Template" in run(sam, "validate", "--template", template, folder=tmp_path)
    assert "Build Succeeded" in run(sam, "build", "--template", template, folder=tmp_path)


def test_each_operation_has_its_own_route_and_function(shipped):
    dev = shipped["dev"]
    functions, integrations = dev.resources("Lambda::Function"), dev.resources("ApiGatewayV2::Integration")

    def handler(route):
        integration = integrations[route["Target"]["Fn::Join"][1][1]["Ref"]]["Properties"]
        return functions[integration["IntegrationUri"]["Fn::GetAtt"][0]]["Properties"]["Handler"]

    expected = {f"POST /{name}": f"functions.operations.{each.function_name}" for name, each in OPERATIONS.items()}
    routes = {route["RouteKey"]: handler(route) for route in dev.properties("ApiGatewayV2::Route")}
    assert routes == expected | {"$default": "functions.operations.fallback"}


@pytest.mark.parametrize("name", ["dev", "staging", "prod"])
def test_the_service_has_room_within_the_limits_of_aws(shipped, name):
    service = shipped[name]
    functions = service.properties("Lambda::Function")
    [policy] = service.properties("OpenSearchServerless::AccessPolicy")
    room_for_a_longer_name = 12 - len(name)

    assert len(service.template()["Resources"]) < 400
    assert service.path("service").stat().st_size < 800_000
    assert all(text.count("GetAtt") <= 20 for text in json.dumps(policy).split("Principal"))
    assert max(len(each["FunctionName"]) for each in functions) + room_for_a_longer_name <= 64
    # IAM takes 10,240 characters and Lambda 4,096. Half leaves room for what references resolve to.
    assert max(len(json.dumps(role["Policies"])) for role in service.properties("IAM::Role")) < 5120
    assert max(len(json.dumps(each["Environment"])) for each in functions) < 2048


def test_the_table_is_the_one_that_the_adapter_is_tested_on(shipped):
    expected = table_definition("any")
    del expected["TableName"]

    [table] = [
        each for each in shipped["dev"].properties("DynamoDB::Table", "data") if "GlobalSecondaryIndexes" in each
    ]

    assert {name: table[name] for name in expected} == expected


@pytest.mark.parametrize(("name", "protected"), [("dev", False), ("prod", True)])
def test_only_protected_data_outlives_its_stack(shipped, name, protected):
    tables = shipped[name].resources("DynamoDB::Table", "data").values()
    secrets = shipped[name].resources("SecretsManager::Secret", "data").values()

    assert [each["DeletionPolicy"] for each in (*tables, *secrets)] == ["Retain" if protected else "Delete"] * 3
    for table in (each["Properties"] for each in tables):
        assert table["DeletionProtectionEnabled"] is protected
        assert table["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"] is protected
        assert table["SSESpecification"]["SSEEnabled"]


def test_search_sleeps_in_dev_and_stays_warm_in_prod(shipped):
    def least(name):
        [group] = shipped[name].properties("OpenSearchServerless::CollectionGroup", "search")
        return group["CapacityLimits"]["MinSearchCapacityInOcu"]

    assert (least("dev"), least("prod")) == (0, 2)


def test_two_environments_share_no_name(shipped):
    def names(assembly):
        resources = [resource for part in PARTS for resource in assembly.template(part)["Resources"].values()]
        named = [pair for each in resources for pair in each.get("Properties", {}).items() if "{" not in str(pair[1])]
        return {str(value) for key, value in named if re.fullmatch(r"(?!Metric|Stage).*Name", key)}

    assert names(shipped["dev"]) & names(shipped["staging"]) == set()


def test_only_stages_that_call_models_are_bounded(shipped):
    def bounded(name):
        functions = shipped[name].properties("Lambda::Function")
        return {each["Handler"].rpartition(".")[2] for each in functions if "ReservedConcurrentExecutions" in each}

    assert bounded("prod") == {stage.name for stage in all_stages() if stage.calls_models}
    assert bounded("dev") == set()  # A new account cannot reserve any.


def test_a_search_may_write_its_audit_record_and_nothing_else(shipped):
    prod = shipped["prod"]
    actions = granted(prod, "api-SearchMemories")

    assert set(actions) == {
        *("logs:CreateLogStream", "logs:PutLogEvents", "secretsmanager:GetSecretValue", "aoss:APIAccessAll"),
        *("dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PutItem", "bedrock:InvokeModel", "bedrock:Rerank"),
    }
    assert actions["dynamodb:PutItem"].count("ImportValue") == actions["dynamodb:PutItem"].count("AuditTable") == 1
    [role] = [name for name in prod.resources("IAM::Role") if "Rerank" in name]
    [policy] = prod.properties("OpenSearchServerless::AccessPolicy")
    [rule] = [text for text in json.dumps(policy).split("Rules") if role in text]
    assert "ReadDocument" in rule
    assert "WriteDocument" not in rule


def test_the_language_model_is_on_bedrock_and_granted_unless_another_is_chosen(shipped):
    for function in ("api-AddMemories", "stage-plan_memories", "stage-plan_dream"):
        assert f":inference-profile/{DEFAULT_MODEL}" in granted(shipped["dev"], function)["bedrock:InvokeModel"]
    variables = [each["Environment"]["Variables"] for each in shipped["dev"].properties("Lambda::Function")]
    assert {each["DREAMSTORE_LLM_PROVIDER"] for each in variables} == {"bedrock"}


def test_an_existing_domain_and_other_models_are_granted_by_name(on_a_domain):
    search, write = granted(on_a_domain, "api-SearchMemories"), granted(on_a_domain, "stage-plan_memories")

    assert not on_a_domain.path("search").exists()
    assert search["es:ESHttpPost"] == f'"{DOMAIN}/dreamstore-eu/_msearch"'
    assert f"{DOMAIN}/dreamstore-eu/_bulk" in write["es:ESHttpPost"]
    assert ":eu-central-1::foundation-model/cohere.rerank-v3-5:0" in search["bedrock:InvokeModel"]
    assert ":inference-profile/eu.anthropic.claude-sonnet-4-6" in write["bedrock:InvokeModel"]
    assert ":*::foundation-model/anthropic.claude-sonnet-4-6" in write["bedrock:InvokeModel"]
