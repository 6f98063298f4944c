import pytest
from hypothesis import HealthCheck, settings
from model import Model
from sandbox import Sandbox

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def box(tmp_path):
    return Sandbox(tmp_path)


@pytest.fixture
def model():
    with Model() as endpoint:
        yield endpoint
