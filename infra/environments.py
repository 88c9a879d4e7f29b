"""What may differ between deployments, checked before anything is synthesized."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Discriminator, Field, Tag, ValidationError, model_validator

from dreamstore.adapters.bedrock.embedder import DIMENSIONS
from dreamstore.core.errors import Misconfigured
from dreamstore.core.settings import Settings
from dreamstore.runtime.deployments import ENVIRONMENT_NAME, exact_settings

ENVIRONMENTS = Path(__file__).with_name("environments.toml")

_DEFAULTS = {"embedding_provider": "bedrock", "rerank_provider": "bedrock", "llm_provider": "bedrock"}
_SET_BY_THE_STACK = re.compile(
    r"instance_name|data_dir|workers|secret_arn|state_machine_prefix|(table|index)_provider|dynamodb_.*"
    r"|opensearch_(endpoint|signing)"
)

Architecture = Literal["arm64", "x86_64"]
Scalar = str | bool | int | float


def _allowed_capacity(units: int) -> int:
    if units not in (0, 2, 4, 8) and (units < 0 or units % 16):
        raise ValueError("must be 0, 2, 4, 8 or a multiple of 16")
    return units


Capacity = Annotated[int, AfterValidator(_allowed_capacity)]
RoleArn = Annotated[str, Field(pattern=r"^arn:[a-z-]+:iam::\d{12}:(role|user)/[\w+=,.@/-]+$")]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class NewCollection(_Table):
    """An OpenSearch Serverless collection. The limits hold for indexing and for search, each by itself."""

    min_ocu: Capacity = 0
    max_ocu: Annotated[Capacity, Field(ge=2)] = 2
    operators: list[RoleArn] = Field(default=[], max_length=20)
    """Those who run commands that reach the index itself."""

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.min_ocu > self.max_ocu:
            raise ValueError("min_ocu is above max_ocu")
        return self


class ExistingEndpoint(_Table):
    endpoint: str = Field(pattern=r"^https?://[^@\s]+$")
    arn: str | None = Field(default=None, pattern=r"^arn:[a-z-]+:(es:.+:domain|aoss:.+:collection)/[a-z0-9-]+$")
    """The domain or collection. Without it, requests are not signed."""

    @property
    def signing(self) -> str:
        return self.arn.split(":")[2] if self.arn else "none"


def _kind_of_search(given: Any) -> str:
    return "existing" if isinstance(given, dict) and given.keys() & ExistingEndpoint.model_fields.keys() else "new"


class Environment(_Table):
    name: str = Field(pattern=f"^{ENVIRONMENT_NAME.pattern}$")
    account: str | None = Field(default=None, pattern=r"^\d{12}$")
    region: str | None = Field(default=None, pattern=r"^[a-z]+(-[a-z]+)+-\d$")
    protect_data: bool = False
    requests_per_second: int = Field(default=20, ge=1)
    model_concurrency: int | None = Field(default=None, ge=1)
    architecture: Architecture = "arm64"
    memory_mb: int = Field(default=1024, ge=512, le=10240)
    log_retention: Literal["ONE_WEEK", "TWO_WEEKS", "ONE_MONTH", "THREE_MONTHS", "ONE_YEAR"] = "ONE_MONTH"
    alarm_email: str | None = Field(default=None, pattern=r"^[^@\s]+@[^@\s]+$")
    search: Annotated[
        Annotated[NewCollection, Tag("new")] | Annotated[ExistingEndpoint, Tag("existing")],
        Discriminator(_kind_of_search),
    ] = NewCollection()
    settings: dict[str, Scalar] = {}

    @property
    def prefix(self) -> str:
        """Begins the name of everything that has one, so that environments can share an account."""
        return f"dreamstore-{self.name}"

    @property
    def chosen_settings(self) -> dict[str, Scalar]:
        return {**_DEFAULTS, "opensearch_index": self.prefix, **self.settings}

    @property
    def service(self) -> Settings:
        """The functions' settings, but for those that name the stacks' resources."""
        return exact_settings(self.chosen_settings)

    @model_validator(mode="after")
    def _settings_suit_lambda(self) -> Self:
        for name, value in self.settings.items():
            if name not in Settings.model_fields:
                raise ValueError(f"settings.{name} is not a setting")
            if _SET_BY_THE_STACK.fullmatch(name):
                raise ValueError(f"settings.{name} cannot be chosen on AWS")
            if name.endswith("_key"):
                raise ValueError(f"settings.{name} is a secret, which the template would show")
            if name.endswith("_provider") and value == "onnx":
                raise ValueError(f"settings.{name} cannot be onnx: the functions hold no local models")
        try:
            settings = self.service
        except Misconfigured as error:
            raise ValueError(f"settings: {error}") from error
        if settings.embedding_provider == "bedrock" and settings.embedding_dimension not in DIMENSIONS:
            raise ValueError(f"settings.embedding_dimension must be one of {DIMENSIONS}")
        return self


def load_environment(name: str | None, path: Path = ENVIRONMENTS) -> Environment:
    try:
        tables = tomllib.loads(path.read_text("utf-8"))
    except (OSError, ValueError) as error:
        raise Misconfigured(f"cannot read {path}: {error}") from error
    if name is None or not isinstance(tables.get(name), dict):
        raise Misconfigured(f"name an environment of {path.name} with -c env=NAME: {', '.join(tables)}")
    try:
        return Environment.model_validate(tables[name] | {"name": name})
    except ValidationError as error:
        problems = [
            ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")]))
            for problem in error.errors()
        ]
        raise Misconfigured(f"[{name}] in {path.name}: {'; '.join(problems)}") from error
