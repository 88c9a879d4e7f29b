import pytest

from tests.dreams.dreaming import quiet_model


@pytest.fixture
def model():
    return quiet_model()


@pytest.fixture
def thinking(make_service, model):
    """A service with a language model."""
    return make_service(parts={"language_model": model})
