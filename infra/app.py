"""`cdk deploy --all -c env=NAME` starts here."""

import sys
from pathlib import Path

import aws_cdk as cdk
from cdk_nag import AwsSolutionsChecks

from dreamstore.core.errors import DreamstoreError
from infra.data import Data
from infra.environments import ENVIRONMENTS, Environment, NewCollection, load_environment
from infra.search import Search, new_collection
from infra.service import build_service


def add_stacks(app: cdk.App, environment: Environment) -> None:
    def stack(part: str) -> cdk.Stack:
        return cdk.Stack(
            app,
            f"{environment.prefix}-{part}",
            description=f"Dreamstore ({environment.name}): {part}",
            env=cdk.Environment(account=environment.account, region=environment.region),
            termination_protection=environment.protect_data,
            tags={"dreamstore:environment": environment.name},
        )

    data = Data(stack("data"), environment)
    if isinstance(environment.search, NewCollection):
        search = new_collection(stack("search"), environment, environment.search)
    else:
        search = Search(environment.search.endpoint, environment.search.signing, environment.search.arn)
    build_service(stack("service"), environment, data, search)
    cdk.Validations.of(app).add_plugins(AwsSolutionsChecks(app))


def main() -> None:
    app = cdk.App()
    context = app.node.try_get_context
    try:
        add_stacks(app, load_environment(context("env"), Path(context("environments") or ENVIRONMENTS)))
    except DreamstoreError as error:
        sys.exit(f"Error: {error}")
    app.synth()


if __name__ == "__main__":
    main()
