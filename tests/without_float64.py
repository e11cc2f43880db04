"""The `float64` marker, for a test whose answers need all of float64's digits.

Where the device has no float64, the test's kernels emulate it, or it is skipped if the driver
cannot. Every other test must pass with its kernels demoted, as a user's are.
"""

import functools

import numpy as np
import pytest

from numba_spirv import spirv


@functools.cache
def driver_emulates():
    """Debian 12's does not, even for a GPU that has emulation."""

    @spirv.jit(fp64="emulate")
    def third(a):
        a[0] /= 3

    try:
        third[1, 1](np.ones(1))
    except spirv.CudaAPIError as error:
        if "older drivers cannot" not in str(error):
            raise
        return False
    return True


@pytest.fixture(autouse=True)
def exact_float64(request, monkeypatch):
    if not request.node.get_closest_marker("float64"):
        return
    target = spirv.get_current_device().target
    if not target.fp64:
        if not (target.emulates_fp64 and driver_emulates()):
            pytest.skip("needs float64, which this device neither has nor emulates")
        monkeypatch.setenv("NUMBA_SPIRV_FP64", "emulate")
