"""Every setting. Each is read from the environment variable `DREAMSTORE_<NAME>`."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from dreamstore.core.errors import Misconfigured

ENV_PREFIX = "DREAMSTORE_"

MergeMode = Literal["off", "shadow", "safe_auto"]
OutputMode = Literal["schema", "tool", "json"]
"""How a language model is held to a reply's shape: by structured output, by a forced tool call, or by its prompt."""
_URL = r"^https?://\S+$"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=ENV_PREFIX, env_ignore_empty=True, frozen=True)

    instance_name: str = "dreamstore"
    data_dir: Path | None = None
    secret_arn: str | None = None

    table_provider: Literal["sqlite", "dynamodb"] = "sqlite"
    dynamodb_table: str | None = None
    dynamodb_audit_table: str | None = None

    index_provider: Literal["embedded", "opensearch"] = "embedded"
    opensearch_endpoint: str | None = None
    opensearch_index: str = "dreamstore"
    opensearch_signing: Literal["aoss", "es", "none"] = "none"
    opensearch_lag_seconds: float = Field(default=10, gt=0)

    embedding_provider: Literal["onnx", "bedrock", "openai"] = "onnx"
    embedding_model: str | None = None
    embedding_dimension: int = Field(default=1024, ge=1, le=2048)
    embedding_base_url: str | None = Field(default=None, pattern=_URL)
    embedding_api_key: SecretStr | None = None
    rerank_provider: Literal["onnx", "bedrock", "none"] = "onnx"
    rerank_model: str | None = None
    rerank_region: str | None = None

    llm_provider: Literal["none", "bedrock", "openai"] = "none"
    llm_model: str | None = None
    llm_base_url: str | None = Field(default=None, pattern=_URL)
    llm_api_key: SecretStr | None = None
    llm_output: OutputMode = "schema"
    llm_max_output_tokens: int = Field(default=4096, ge=256)

    state_machine_prefix: str | None = None
    workers: int = Field(default=4, ge=1, le=64)

    task_retention_days: int = Field(default=0, ge=0, le=36500)
    audit_retention_days: int = Field(default=0, ge=0, le=36500)

    reconcile_enabled: bool = True
    reconcile_merge_mode: MergeMode = "off"
    search_semantic_dedup_enabled: bool = True
    session_affinity_mode: Literal["on", "off"] = "on"
    session_affinity_weight: float = Field(default=0.10, ge=0, le=0.25)
    memory_unit_v2_write_enabled: bool = True

    @model_validator(mode="after")
    def _providers_are_complete(self) -> Self:
        needed = {
            "dynamodb_table": self.table_provider == "dynamodb",
            "dynamodb_audit_table": self.table_provider == "dynamodb",
            "opensearch_endpoint": self.index_provider == "opensearch",
            "embedding_base_url": self.embedding_provider == "openai",
            "embedding_model": self.embedding_provider == "openai",
            "llm_base_url": self.llm_provider == "openai",
            "llm_model": self.llm_provider == "openai",
        }
        for name, is_needed in needed.items():
            if is_needed and not getattr(self, name):
                raise ValueError(f"the chosen provider needs {ENV_PREFIX}{name.upper()}")
        return self

    @property
    def extraction_mode(self) -> Literal["verbatim", "model"]:
        return "verbatim" if self.llm_provider == "none" else "model"

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        """Read the environment. An override of `None` is no override."""
        try:
            return cls(**{name: value for name, value in overrides.items() if value is not None})
        except ValidationError as error:
            problems = [
                "".join(f"{ENV_PREFIX}{str(name).upper()}: " for name in problem["loc"][:1])
                + problem["msg"].removeprefix("Value error, ")
                for problem in error.errors()
            ]
            raise Misconfigured("; ".join(problems)) from error
