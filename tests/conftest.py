"""Fixtures that any test may use."""

from hypothesis import settings

pytest_plugins = [
    "tests.support.aws",
    "tests.support.bedrock",
    "tests.support.models",
    "tests.support.opensearch",
    "tests.support.served",
    "tests.support.server",
    "tests.support.service",
    "tests.support.deployed_templates",
    "tests.support.deployed",
]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")
