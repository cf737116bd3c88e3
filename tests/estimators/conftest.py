import pytest
from made_up import METHODS


@pytest.fixture(params=list(METHODS))
def method(request):
    return request.param
