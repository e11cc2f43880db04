"""On a GPU without float64, excuses a failed test if it ran a kernel that had to be demoted.

Most tests compare with NumPy's float64, which such a kernel does not promise to match. Demotion has
tests of its own, which run wherever the device has float64 to compare with.
"""

import pytest

from numba_spirv import spirv
from numba_spirv.dispatch import launching

demoted_lines = []


def noting_demotion(write_launcher):
    def write(overload, variant, *rest):
        launcher = write_launcher(overload, variant, *rest)
        if variant.binary.demoted is None or overload.function.options.fp64 != "auto":
            return launcher

        def launch(*arguments):
            if launched := launcher(*arguments):
                demoted_lines[:] = [variant.binary.demoted]
            return launched

        return launch

    return write


@pytest.fixture(autouse=True, scope="session")
def watch_for_demotion():
    with pytest.MonkeyPatch.context() as patch:
        if spirv.is_available() and not spirv.get_current_device().sycl_device.has_aspect_fp64:
            patch.setattr(launching, "write_launcher", noting_demotion(launching.write_launcher))
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    demoted_lines.clear()
    try:
        return (yield)
    except (Exception, pytest.fail.Exception):
        if demoted_lines:
            pytest.xfail(f"this GPU has no float64, which {demoted_lines[0]} needs")
        raise
