import pytest

from tests.bus.helpers import local_bus


@pytest.fixture(scope="module")
def address():
    with local_bus() as address:
        yield address
