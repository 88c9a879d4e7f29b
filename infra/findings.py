"""Accepting one of cdk-nag's findings, with the reason."""

from aws_cdk import Acknowledgment, Aws, Validations
from constructs import Construct

_AS_REPORTED = {Aws.PARTITION: "<AWS::Partition>", Aws.REGION: "<AWS::Region>", Aws.ACCOUNT_ID: "<AWS::AccountId>"}


def accept(construct: Construct, rule: str, reason: str) -> None:
    Validations.of(construct).acknowledge(Acknowledgment(id=f"AwsSolutions-{rule}", reason=reason))


def accept_wildcard(construct: Construct, resource: str, reason: str) -> None:
    for token, spelling in _AS_REPORTED.items():
        resource = resource.replace(token, spelling)
    accept(construct, f"IAM5[Resource::{resource}]", reason)
