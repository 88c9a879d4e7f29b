"""The CDK app, synthesized once for a test run, and the tools that `.ci/install-aws-tools` installs."""

import json
import os
import platform
import tomllib
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.aws import ENVIRONMENT

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".tools"
ARCHITECTURE = "x86_64" if platform.machine() == "x86_64" else "arm64"


def tool(name, program=None):
    if not (TOOLS / name / "installed").exists():
        pytest.fail(f"{name} is not installed: run .ci/install-aws-tools, or use -m 'not servers'", pytrace=False)
    return TOOLS / name / "bin" / (program or name)


def tool_environment(folder):
    """All that a tool is given: no real credentials, no telemetry, and no way to this machine's Docker."""
    return ENVIRONMENT | {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "TMPDIR": str(folder),
        "DOCKER_HOST": f"unix://{folder}/no-docker",
        "SAM_CLI_TELEMETRY": "0",
    }


@dataclass(frozen=True)
class Assembly:
    folder: Path
    environment: object

    def path(self, part):
        return self.folder / f"{self.environment.prefix}-{part}.template.json"

    def template(self, part="service"):
        return json.loads(self.path(part).read_text())

    def resources(self, kind, part="service"):
        """By logical id. `kind` is a type without its `AWS::`."""
        everything = self.template(part)["Resources"]
        return {name: resource for name, resource in everything.items() if resource["Type"] == f"AWS::{kind}"}

    def properties(self, kind, part="service"):
        return [resource["Properties"] for resource in self.resources(kind, part).values()]

    @property
    def bundle(self):
        [folder] = self.folder.glob("asset.*")
        return folder


def synthesize(folder, environment, *, bundled=False):
    """As `cdk synth` does, so it raises on any finding of cdk-nag that is not accepted."""
    with pytest.MonkeyPatch.context() as patch:
        # The process behind CDK's classes starts at the first import, and keeps the variables that it finds.
        patch.setenv("JSII_SILENCE_WARNING_DEPRECATED_NODE_VERSION", "1")
        patch.setenv("PATH", f"{tool('python').parent}{os.pathsep}{os.environ['PATH']}")
        patch.setenv("UV_PYTHON_DOWNLOADS", "never")
        import aws_cdk as cdk

        from infra.app import add_stacks

        context = json.loads((ROOT / "cdk.json").read_text())["context"]
        context |= {"aws:cdk:enable-asset-metadata": True, "aws:cdk:enable-path-metadata": True}
        context |= {"aws:cdk:bundling-stacks": ["**"] if bundled else []}
        unchecked = cdk.DefaultStackSynthesizer(generate_bootstrap_version_rule=False)
        app = cdk.App(outdir=str(folder), context=context, default_stack_synthesizer=unchecked)
        add_stacks(app, environment)
        app.synth()
    return Assembly(folder, environment)


@pytest.fixture(scope="session")
def assembly(tmp_path_factory, opensearch_url):
    """The environment `test`, with a bundle for this machine's processor, on the test run's OpenSearch server."""
    from infra.environments import Environment

    fields = {"architecture": ARCHITECTURE, "requests_per_second": 1000, "search": {"endpoint": opensearch_url}}
    environment = Environment.model_validate({"name": "test", **fields})
    return synthesize(tmp_path_factory.mktemp("assembly"), environment, bundled=True)


@pytest.fixture(scope="session")
def shipped(tmp_path_factory):
    """Each environment of `infra/environments.toml`, by name, with no bundle."""
    from infra.environments import ENVIRONMENTS, load_environment

    names = tomllib.loads(ENVIRONMENTS.read_text())
    return {name: synthesize(tmp_path_factory.mktemp(name), load_environment(name)) for name in names}
