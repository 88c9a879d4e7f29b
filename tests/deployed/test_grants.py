"""Each operation's role lets it do all that it does."""

import json
import math
import time
from functools import cached_property

import pytest

from dreamstore.api.operations import OPERATIONS
from tests.dreams.dreaming import quiet_model
from tests.support.api import ApiError, scope
from tests.support.deployed_ministack import eventually
from tests.support.examples import EXAMPLES, PRIVATE_TEXT, Seed

pytestmark = pytest.mark.servers


class DeployedSeed(Seed):
    """Here no port can be patched, and workflows do not wait to be drained."""

    @cached_property
    def unreconciled_task_id(self):
        self.service.bedrock.fail("InvokeModel", "AccessDeniedException", times=math.inf)
        task = self.service.finished(self.service.add("My zither has thirty strings.", sync=False))
        self.service.bedrock.recover()
        return task["requestId"]

    @cached_property
    def dream_id(self):
        """Unfinished until the model recovers."""
        self.service.bedrock.fail("Converse", times=math.inf)
        return self.service.call("CreateMemoryDreamTask", scopes=[scope(run="*")], taskType="profile")["dreamId"]

    @cached_property
    def dreamt(self):
        self.service.add(PRIVATE_TEXT, scope=scope(run="r2"))
        dream_id = self.service.call("CreateMemoryDreamTask", scopes=[scope(run="*")])["dreamId"]
        eventually(lambda: self.service.call("ListMemoryDreamTasks", scope=scope(run="*"), status="completed")["tasks"])
        [action] = self.service.call("ListMemoryDreamActions", dreamId=dream_id)["actions"]
        return {"dreamId": dream_id, "actionIds": [action["actionId"]]}


def test_a_function_is_held_to_its_role_and_a_refusal_shows_in_the_log(deployment):
    function = deployment.aws.client("lambda").get_function(FunctionName="dreamstore-test-api-ListMemoryStoreRequests")
    iam = deployment.aws.client("iam")
    policy = {"RoleName": function["Configuration"]["Role"].rpartition("/")[2], "PolicyName": "no-audit"}
    denial = {"Version": "2012-10-17", "Statement": [{"Effect": "Deny", "Action": "dynamodb:PutItem", "Resource": "*"}]}
    deployment.call("CreateMemoryStore", memoryStoreName="unaudited")
    began_ms = int(time.time() * 1000)

    iam.put_role_policy(**policy, PolicyDocument=json.dumps(denial))
    try:
        deployment.call("ListMemoryStoreRequests", memoryStoreName="unaudited", scope=scope())
    finally:
        iam.delete_role_policy(**policy)

    [refusal] = eventually(lambda: deployment.refusals(began_ms), seconds=10)
    assert "was not audited" in refusal


def test_every_operation_is_answered_under_its_own_role(deployed):
    deployed.bedrock.model = quiet_model()
    seed = DeployedSeed(deployed)
    assert seed.memory_id
    assert seed.dreamt
    last = ["DeleteMemory", "UndoMemoryTask", "DeleteItem", "RedactItemVersion", "EraseMemories", "DeleteMemoryStore"]
    refusals = {}

    for name in [*(name for name in OPERATIONS if name not in last), *last]:  # They remove what others refer to.
        fields = {field: value for field, value in EXAMPLES[name].fields(seed).items() if value is not None}
        try:
            deployed.call(name, **fields)
        except ApiError as error:
            refusals[name] = str(error)
        if name == "CancelMemoryDreamTask":
            deployed.bedrock.recover()

    assert refusals == {}
