import pytest

from smoothforest.columns.messages import called_by


@pytest.fixture(autouse=True)
def advice_names_options():
    with called_by("command"):
        yield
