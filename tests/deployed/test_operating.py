"""What an operator does with a deployed environment, and what its roles forbid."""

import json
import math

import pytest
from botocore.exceptions import ClientError

from tests.support.api import scope

pytestmark = pytest.mark.servers


def test_a_key_is_made_listed_and_revoked(deployed):
    made = deployed.new_credentials("--role", "read")
    reader = deployed.using(made["apiKey"])
    assert reader.texts() == []
    assert reader.refused("AddMemories", scope=scope(), text="No.").status == 403

    assert deployed.command("keys", "revoke", made["accessKeyId"], "--env", "test").returncode == 0

    assert reader.refused("ListMemories", scope=scope()).status == 401
    listed = json.loads(deployed.command("keys", "list", "--env", "test", "--json").stdout)
    assert [key["role"] for key in listed if key["revokedAt"] and key["accessKeyId"] == made["accessKeyId"]] == ["read"]


def test_the_doctor_passes_a_sound_deployment(deployed):
    result = deployed.command("doctor", "--url", deployed.url, "--key", deployed.key)

    assert result.returncode == 0, result.stdout + result.stderr
    assert {line.split()[0] for line in result.stdout.splitlines()} == {"ok"}


@pytest.mark.parametrize(
    ("operation", "check", "model"),
    [("InvokeModel", "index", "amazon.titan"), ("Converse", "extraction", "claude"), ("Rerank", "search", "cohere")],
)
def test_the_doctor_names_the_model_that_is_not_enabled(deployed, operation, check, model):
    deployed.bedrock.fail(operation, "AccessDeniedException", times=math.inf)

    result = deployed.command("doctor", "--url", deployed.url, "--key", deployed.key)

    [failure] = [line for line in result.stdout.splitlines() if line.startswith("FAILED")]
    assert (result.returncode, failure.split()[1]) == (1, check)
    assert model in failure


def test_a_reading_function_is_refused_any_write_but_its_audit_record(deployed):
    function = deployed.aws.client("lambda").get_function_configuration(FunctionName="dreamstore-test-api-ListMemories")
    settings = function["Environment"]["Variables"]
    # The test's own copy of the role, as only Lambda may assume the real one.
    iam, name = deployed.aws.client("iam"), function["Role"].rpartition("/")[2]
    policy = iam.get_role_policy(RoleName=name, PolicyName="access")["PolicyDocument"]
    iam.create_user(UserName="reader")
    iam.put_user_policy(UserName="reader", PolicyName="access", PolicyDocument=json.dumps(policy))
    key = iam.create_access_key(UserName="reader")["AccessKey"]
    dynamodb = deployed.aws.client("dynamodb", (key["AccessKeyId"], key["SecretAccessKey"]))
    row = {"pk": {"S": "a"}, "sk": {"S": "b"}}

    dynamodb.put_item(TableName=settings["DREAMSTORE_DYNAMODB_AUDIT_TABLE"], Item=row)

    with pytest.raises(ClientError, match="AccessDenied"):
        dynamodb.put_item(TableName=settings["DREAMSTORE_DYNAMODB_TABLE"], Item=row)
    with pytest.raises(ClientError, match="AccessDenied"):
        dynamodb.delete_item(TableName=settings["DREAMSTORE_DYNAMODB_AUDIT_TABLE"], Key=row)


def test_neither_logs_nor_workflow_history_hold_what_a_user_said(deployed):
    deployed.bedrock.fail("Converse", "ModelErrorException", times=3)  # Its message quotes the request.
    written = deployed.add("My passport is in the marzipan tin.", sync=False)
    assert deployed.finished(written)["status"] == "completed"
    deployed.search("marzipan")

    workflows = deployed.aws.client("stepfunctions")
    execution = f"arn:aws:states:us-east-1:000000000000:execution:dreamstore-test-ingest:{written['requestId']}-0"
    history = str(workflows.get_execution_history(executionArn=execution)["events"])
    logged = str(deployed.logged())

    assert "SERVICE_UNAVAILABLE" in history
    assert written["requestId"] in logged
    assert "marzipan" not in history + logged
    assert deployed.key not in logged
