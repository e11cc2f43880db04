import pytest
from fuzzer.check import Checker


@pytest.fixture(scope="session")
def checker():
    with Checker() as checker:
        yield checker
