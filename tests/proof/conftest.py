"""These tests are about mechanics, so the service in them gets cheap models."""

import pytest

from tests.proof.stand_ins import WordEmbedder


@pytest.fixture
def embedder():
    return WordEmbedder()


@pytest.fixture
def reranker():
    return None
