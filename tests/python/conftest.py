"""These tests use an installed package, which .ci/stages/python.sh makes."""

import pytest


@pytest.fixture(params=["cpu", "opencl"])
def device(request):
    return request.param
