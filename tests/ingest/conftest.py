import pytest

from tests.support.language_model import ScriptedModel


@pytest.fixture
def model():
    return ScriptedModel()


@pytest.fixture
def modelled(make_service, model):
    """A service whose language model is `model`."""
    return make_service({"language_model": model})
