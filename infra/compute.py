"""Lambda functions. All run one bundle, with the same settings, and write to one log."""

from collections.abc import Mapping
from pathlib import Path

import jsii
from aws_cdk import BundlingOptions, Duration, ILocalBundling
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_logs as logs
from constructs import Construct

from infra import bundle
from infra.access import Access
from infra.environments import Architecture, Environment
from infra.findings import accept
from infra.roles import Roles

_RUNTIME = lambda_.Runtime(f"python{bundle.PYTHON}", lambda_.RuntimeFamily.PYTHON)
_ARCHITECTURES = {"arm64": lambda_.Architecture.ARM_64, "x86_64": lambda_.Architecture.X86_64}


@jsii.implements(ILocalBundling)
class _Bundler:
    def __init__(self, architecture: Architecture) -> None:
        self._architecture = architecture

    def try_bundle(self, output_dir: str, *_: object, **__: object) -> bool:
        bundle.build(Path(output_dir), self._architecture)
        return True


class Functions(Construct):
    def __init__(
        self, scope: Construct, environment: Environment, roles: Roles, log: logs.LogGroup, variables: Mapping[str, str]
    ) -> None:
        super().__init__(scope, "Functions")
        self.made: list[lambda_.Function] = []
        self._environment = environment
        self._roles = roles
        self._log = log
        self._variables = variables
        self._code = lambda_.Code.from_asset(
            str(bundle.ROOT / "functions"),
            asset_hash=bundle.fingerprint(environment.architecture),
            # CDK demands an image, which it would use only if the local bundler declined.
            bundling=BundlingOptions(image=_RUNTIME.bundling_image, local=_Bundler(environment.architecture)),
        )
        accept(self, "L1", "The bundle is compiled for one version of Python, which is the one that the tests run.")

    def add(
        self, name: str, handler: str, access: Access, seconds: int, concurrency: int | None = None
    ) -> lambda_.Function:
        function = lambda_.Function(
            self,
            name,
            function_name=f"{self._environment.prefix}-{name}",
            code=self._code,
            handler=f"functions.{handler}",
            runtime=_RUNTIME,
            architecture=_ARCHITECTURES[self._environment.architecture],
            memory_size=self._environment.memory_mb,
            timeout=Duration.seconds(seconds),
            reserved_concurrent_executions=concurrency,
            role=self._roles.having(access),
            environment=self._variables,
            log_group=self._log,
        )
        self.made.append(function)
        return function
