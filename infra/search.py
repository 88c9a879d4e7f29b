"""Where the index lives: a new OpenSearch Serverless collection, or an endpoint that exists."""

from collections.abc import Mapping
from dataclasses import dataclass

from aws_cdk import Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_opensearchserverless as aoss
from constructs import Construct

from infra.access import Access
from infra.environments import Environment, NewCollection

_PERMISSIONS = {
    Access.READ_INDEX: ["aoss:DescribeIndex", "aoss:ReadDocument"],
    Access.WRITE_INDEX: ["aoss:WriteDocument"],
    Access.CREATE_INDEX: ["aoss:DescribeIndex", "aoss:CreateIndex"],
}


@dataclass(frozen=True)
class Search:
    endpoint: str
    signing: str
    arn: str | None


def new_collection(stack: Stack, environment: Environment, limits: NewCollection) -> Search:
    """Only a NextGen collection takes our document ids, and can scale to zero. It needs a group, with standbys."""
    name = environment.prefix
    rules = [{"ResourceType": "collection", "Resource": [f"collection/{name}"]}]
    policies = {
        "encryption": {"Rules": rules, "AWSOwnedKey": True},
        # The functions are in no VPC. Each request must still be signed by a role that the data policy names.
        "network": [{"Rules": rules, "AllowFromPublic": True}],
    }
    group = aoss.CfnCollectionGroup(
        stack,
        "Group",
        name=name,
        generation="NEXTGEN",
        standby_replicas="ENABLED",
        capacity_limits=aoss.CfnCollectionGroup.CapacityLimitsProperty(
            min_indexing_capacity_in_ocu=limits.min_ocu,
            min_search_capacity_in_ocu=limits.min_ocu,
            max_indexing_capacity_in_ocu=limits.max_ocu,
            max_search_capacity_in_ocu=limits.max_ocu,
        ),
    )
    collection = aoss.CfnCollection(
        stack,
        "Collection",
        name=name,
        type="VECTORSEARCH",
        collection_group_name=name,
        deletion_protection="ENABLED" if environment.protect_data else "DISABLED",
    )
    collection.node.add_dependency(group)
    for kind, policy in policies.items():
        collection.node.add_dependency(
            aoss.CfnSecurityPolicy(stack, kind.title(), name=name, type=kind, policy=stack.to_json_string(policy))
        )
    return Search(collection.attr_collection_endpoint, "aoss", collection.attr_arn)


def data_policy(
    scope: Construct, environment: Environment, collection: NewCollection, roles: Mapping[Access, iam.Role]
) -> aoss.CfnAccessPolicy:
    """IAM only lets a role reach a collection. This says what it may do there."""
    index = f"index/{environment.prefix}/{environment.service.opensearch_index}"
    grants = [
        (permissions, [role.role_arn for access, role in roles.items() if wanted in access])
        for wanted, permissions in _PERMISSIONS.items()
    ]
    everything = sorted({each for listed in _PERMISSIONS.values() for each in listed})
    grants.append(([*everything, "aoss:DeleteIndex"], collection.operators))  # `dreamstore reindex` drops the index.
    policy = [
        {"Rules": [{"ResourceType": "index", "Resource": [index], "Permission": permissions}], "Principal": principals}
        for permissions, principals in grants
        if principals
    ]
    return aoss.CfnAccessPolicy(
        scope, "DataPolicy", name=environment.prefix, type="data", policy=Stack.of(scope).to_json_string(policy)
    )
