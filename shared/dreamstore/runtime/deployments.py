"""Finding a deployed environment by its name, from outside it."""

import json
import re
from collections.abc import Mapping

from pydantic_settings import BaseSettings, PydanticBaseSettingsSource

from dreamstore.adapters.aws_clients import aws_client, aws_errors
from dreamstore.adapters.metrics import NoMetrics
from dreamstore.core.errors import InvalidRequest, NotFound
from dreamstore.core.settings import ENV_PREFIX, Settings
from dreamstore.runtime.aws_wiring import AwsWiring

ENVIRONMENT_NAME = re.compile(r"[a-z][a-z0-9]{0,11}")
"""With no hyphen, so that no environment's resource names begin with another's."""


def settings_parameter(environment: str) -> str:
    return f"/dreamstore/{environment}/settings"


def deployed_wiring(environment: str) -> AwsWiring:
    """The environment's own tables, index, models and workflows, reached with this machine's AWS credentials."""
    wiring = AwsWiring(exact_settings(published_settings(environment)))
    wiring.metrics = NoMetrics()  # CloudWatch's are lines on standard output, which only Lambda collects.
    return wiring


def published_settings(environment: str) -> dict[str, str]:
    """What the environment's functions are given, as its stack has left it in Parameter Store."""
    if not ENVIRONMENT_NAME.fullmatch(environment):
        raise InvalidRequest("an environment's name is up to 12 lower-case letters and digits, a letter first")
    client = aws_client("ssm")
    with aws_errors("Parameter Store"):
        try:
            value = client.get_parameter(Name=settings_parameter(environment))["Parameter"]["Value"]
        except client.exceptions.ParameterNotFound:
            raise NotFound(
                f"no environment named {environment} is deployed to this account in {client.meta.region_name}:"
                " check AWS_PROFILE and AWS_DEFAULT_REGION"
            ) from None
    return dict(json.loads(value))


def as_variables(settings: Mapping[str, str]) -> dict[str, str]:
    return {ENV_PREFIX + name.upper(): value for name, value in settings.items()}


def exact_settings(values: Mapping[str, object]) -> Settings:
    """These values and the defaults. This machine's `DREAMSTORE_` variables describe some other service."""
    return _GivenSettings.load(**values)


class _GivenSettings(Settings):
    @classmethod
    def settings_customise_sources(
        cls, settings_cls: type[BaseSettings], init_settings: PydanticBaseSettingsSource, *_: object, **__: object
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (init_settings,)
