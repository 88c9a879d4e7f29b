"""What cannot be made again: the tables and the deployment secret."""

from aws_cdk import RemovalPolicy, Stack
from aws_cdk import aws_dynamodb as dynamodb
from aws_cdk import aws_secretsmanager as secretsmanager

from dreamstore.adapters.dynamodb import DUE_AT, DUE_INDEX, DUE_SHARD, EXPIRES_AT, PARTITION_KEY, SORT_KEY
from infra.environments import Environment
from infra.findings import accept


class Data:
    def __init__(self, stack: Stack, environment: Environment) -> None:
        self.table = _table(stack, "Table", environment)
        self.table.add_global_secondary_index(
            index_name=DUE_INDEX,
            partition_key=dynamodb.Attribute(name=DUE_SHARD, type=dynamodb.AttributeType.NUMBER),
            sort_key=dynamodb.Attribute(name=DUE_AT, type=dynamodb.AttributeType.NUMBER),
            projection_type=dynamodb.ProjectionType.KEYS_ONLY,
        )
        self.audit_table = _table(stack, "AuditTable", environment)
        secret = secretsmanager.CfnSecret(
            stack,
            "Secret",
            description=f"Every key of {environment.prefix} is derived from this",
            generate_secret_string=secretsmanager.CfnSecret.GenerateSecretStringProperty(
                password_length=64, exclude_punctuation=True
            ),
        )
        secret.apply_removal_policy(_removal_policy(environment))
        accept(secret, "SMG4", "Keys are derived from this secret, so rotating it would revoke them all.")
        self.secret_arn = secret.attr_id  # On AWS its Ref is the same, but an emulator may give the name for that.


def _removal_policy(environment: Environment) -> RemovalPolicy:
    return RemovalPolicy.RETAIN if environment.protect_data else RemovalPolicy.DESTROY


def _table(stack: Stack, name: str, environment: Environment) -> dynamodb.Table:
    table = dynamodb.Table(
        stack,
        name,
        partition_key=dynamodb.Attribute(name=PARTITION_KEY, type=dynamodb.AttributeType.STRING),
        sort_key=dynamodb.Attribute(name=SORT_KEY, type=dynamodb.AttributeType.STRING),
        time_to_live_attribute=EXPIRES_AT,
        billing_mode=dynamodb.BillingMode.PAY_PER_REQUEST,
        encryption=dynamodb.TableEncryption.AWS_MANAGED,
        point_in_time_recovery_specification=dynamodb.PointInTimeRecoverySpecification(
            point_in_time_recovery_enabled=environment.protect_data
        ),
        deletion_protection=environment.protect_data,
        removal_policy=_removal_policy(environment),
    )
    if not environment.protect_data:
        accept(table, "DDB3", "This environment's data is disposable: protect_data is off.")
    return table
