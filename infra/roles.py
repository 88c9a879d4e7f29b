"""A role for each kind of access, with the IAM statements that give it and no more."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from aws_cdk import Aws
from aws_cdk import aws_iam as iam
from aws_cdk import aws_logs as logs
from constructs import Construct

from dreamstore.adapters.bedrock import embedder, language_model, reranker
from dreamstore.adapters.dynamodb import DUE_INDEX
from dreamstore.api.workflows import WORKFLOWS
from dreamstore.core.settings import Settings
from infra.access import Access
from infra.data import Data
from infra.environments import Environment
from infra.findings import accept_wildcard
from infra.search import Search

_INFERENCE_PROFILE = re.compile(r"(?:us|us-gov|eu|apac|au|ca|jp|global)\.(?P<model>.+)")
_READS = ["dynamodb:BatchGetItem", "dynamodb:Query"]
_WRITES = ["dynamodb:PutItem", "dynamodb:DeleteItem", "dynamodb:ConditionCheckItem"]


@dataclass(frozen=True)
class Grant:
    access: Access
    actions: list[str]
    resources: list[str]
    why_wildcard: str | None = None


class Roles(Construct):
    def __init__(
        self, scope: Construct, environment: Environment, data: Data, search: Search, log: logs.LogGroup
    ) -> None:
        super().__init__(scope, "Roles")
        self.made: dict[Access, iam.Role] = {}
        self._log = log
        self._grants = [
            *_storage_grants(data),
            *_index_grants(search, environment.service.opensearch_index),
            *_model_grants(environment.service),
            *_call_grants(environment),
        ]

    def having(self, access: Access) -> iam.Role:
        if access not in self.made:
            self.made[access] = self._role(access)
        return self.made[access]

    def _role(self, access: Access) -> iam.Role:
        grants = [grant for grant in self._grants if grant.access & access]
        statements = [iam.PolicyStatement(actions=grant.actions, resources=grant.resources) for grant in grants]
        logging = iam.PolicyStatement(
            actions=["logs:CreateLogStream", "logs:PutLogEvents"], resources=[self._log.log_group_arn]
        )
        names = [str(each.name).title().replace("_", "") for each in access]
        role = iam.Role(
            self,
            "".join(names),
            description=", ".join(names),
            assumed_by=iam.ServicePrincipal("lambda.amazonaws.com"),
            inline_policies={"access": iam.PolicyDocument(statements=[logging, *statements])},
        )
        for grant in grants:
            for resource in grant.resources:
                if grant.why_wildcard and "*" in resource:
                    accept_wildcard(role, resource, grant.why_wildcard)
        return role


def state_machine_prefix(environment: Environment) -> str:
    """Spelled out, because a stage's role must name the state machine that in turn names the stage."""
    return _arn("states", f"stateMachine:{environment.prefix}-")


def _storage_grants(data: Data) -> Iterator[Grant]:
    table, audit = data.table.table_arn, data.audit_table.table_arn
    yield Grant(Access.READ_SECRET, ["secretsmanager:GetSecretValue"], [data.secret_arn])
    yield Grant(Access.READ_TABLE, _READS, [table])
    yield Grant(Access.WRITE_TABLE, _WRITES, [table])
    yield Grant(Access.FIND_OVERDUE, ["dynamodb:Query"], [f"{table}/index/{DUE_INDEX}"])
    yield Grant(Access.APPEND_AUDIT, ["dynamodb:PutItem"], [audit])
    yield Grant(Access.READ_AUDIT, _READS, [audit])
    yield Grant(Access.DELETE_AUDIT, ["dynamodb:DeleteItem", "dynamodb:ConditionCheckItem"], [audit])


def _index_grants(search: Search, index: str) -> Iterator[Grant]:
    if search.arn and search.signing == "aoss":
        yield Grant(Access.READ_INDEX | Access.CREATE_INDEX, ["aoss:APIAccessAll"], [search.arn])
    elif search.arn:
        path = f"{search.arn}/{index}"
        yield Grant(Access.READ_INDEX | Access.CREATE_INDEX, ["es:ESHttpGet"], [f"{path}/_mapping"])
        yield Grant(Access.READ_INDEX, ["es:ESHttpPost"], [f"{path}/_msearch"])
        yield Grant(Access.WRITE_INDEX, ["es:ESHttpPost"], [f"{path}/_bulk"])
        yield Grant(Access.CREATE_INDEX, ["es:ESHttpPut"], [path])


def _model_grants(settings: Settings) -> Iterator[Grant]:
    if settings.embedding_provider == "bedrock":
        yield _invoking(Access.EMBED, settings.embedding_model or embedder.DEFAULT_MODEL)
    if settings.llm_provider == "bedrock":
        yield _invoking(Access.CONVERSE, settings.llm_model or language_model.DEFAULT_MODEL)
    if settings.rerank_provider == "bedrock":
        yield _invoking(Access.RERANK, settings.rerank_model or reranker.DEFAULT_MODEL, settings.rerank_region)
        yield Grant(Access.RERANK, ["bedrock:Rerank"], ["*"], "Rerank takes no resource; InvokeModel names the model.")


def _invoking(access: Access, model: str, region: str | None = None) -> Grant:
    """Converse, too, is allowed as InvokeModel."""
    name = model.rpartition("/")[2]
    profile = _INFERENCE_PROFILE.fullmatch(name)
    if model.startswith("arn:"):
        resources = [model]
    elif profile:
        resources = [_arn("bedrock", f"inference-profile/{name}", region=region)]
    else:
        resources = [_arn("bedrock", f"foundation-model/{name}", region=region, account="")]
    if profile:
        resources.append(_arn("bedrock", f"foundation-model/{profile['model']}", region="*", account=""))
    return Grant(access, ["bedrock:InvokeModel"], resources, "An inference profile calls its model in several regions.")


def _call_grants(environment: Environment) -> Iterator[Grant]:
    machines = [state_machine_prefix(environment) + name for name in WORKFLOWS]
    yield Grant(Access.START_WORKFLOWS, ["states:StartExecution"], machines)
    yield Grant(
        Access.CALL_OPERATIONS,
        ["lambda:InvokeFunction"],
        [_arn("lambda", f"function:{environment.prefix}-api-*")],
        "The name covers this environment's operations, which anyone can call and which check keys themselves.",
    )


def _arn(service: str, resource: str, *, region: str | None = None, account: str = Aws.ACCOUNT_ID) -> str:
    return f"arn:{Aws.PARTITION}:{service}:{region or Aws.REGION}:{account}:{resource}"
