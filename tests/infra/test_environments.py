"""Environments are checked before anything is synthesized."""

import pytest

from dreamstore.core.errors import Misconfigured
from infra.environments import load_environment


@pytest.fixture
def load(tmp_path):
    def from_text(text, name="qa"):
        (tmp_path / "environments.toml").write_text(f"[{name}]\n{text}")
        return load_environment(name, tmp_path / "environments.toml")

    return from_text


@pytest.mark.parametrize("name", [None, "prd"])
def test_a_missing_or_unknown_name_lists_the_environments(name):
    with pytest.raises(Misconfigured, match="dev, staging, prod"):
        load_environment(name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("protect_date = true", "protect_date: Extra"),
        ('protect_data = "no"', "protect_data: .*boolean"),
        ("model_concurrency = 0", "model_concurrency"),
        ("search = { max_ocu = 3 }", "max_ocu: must be 0, 2, 4, 8 or a multiple of 16"),
        ("search = { min_ocu = 4, max_ocu = 2 }", "min_ocu is above max_ocu"),
        ('search = { endpoint = "https://me:secret@search.example" }', "endpoint"),
        ('search = { endpoint = "https://search.example", max_ocu = 2 }', "max_ocu: Extra"),
        ('settings = { llm_modle = "x" }', "llm_modle is not a setting"),
        ('settings = { dynamodb_table = "x" }', "dynamodb_table cannot be chosen"),
        ('settings = { llm_api_key = "x" }', "llm_api_key is a secret"),
        ('settings = { embedding_provider = "onnx" }', "no local models"),
        ("settings = { session_affinity_weight = 3 }", "SESSION_AFFINITY_WEIGHT"),
        ("settings = { embedding_dimension = 384 }", "embedding_dimension must be one of"),
        ("= 1", "cannot read"),
    ],
)
def test_a_mistake_is_named(load, text, message):
    with pytest.raises(Misconfigured, match=message):
        load(text)


def test_a_name_cannot_extend_another(load):
    with pytest.raises(Misconfigured, match="name"):
        load("", "dev-api")


def test_the_deploying_machines_own_settings_play_no_part(load, monkeypatch):
    monkeypatch.setenv("DREAMSTORE_LLM_MODEL", "a-local-model")

    assert load("").service.llm_model is None
