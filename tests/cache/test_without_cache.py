"""Until a kernel is cached, compiling looks at device code alone, and the cache stays right."""

import numpy as np
import pytest
from numba import njit
from numba.core.errors import NumbaWarning
from numba.extending import overload

from numba_spirv import spirv
from numba_spirv.cache.staleness import WatchedFunction


@pytest.fixture(autouse=True)
def no_kernel_is_cached_yet(monkeypatch, tmp_path):
    monkeypatch.setattr(WatchedFunction, "thorough", False)
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("NUMBA_SPIRV_CACHE", raising=False)


def result_of(function, cache=False):
    @spirv.jit(cache=cache)
    def kernel(out):
        out[0] = function()

    kernel[1, 1](out := np.zeros(1))
    return out[0], kernel


def overloaded(body):
    def stub(): ...

    overload(stub, target="cuda")(body)
    return stub


def test_what_an_overload_names_is_left_alone():
    visits = []

    class Package:
        value = 3

        def __reduce_ex__(self, protocol):
            visits.append(self)
            return int, ()

    package = Package()

    @overloaded
    def function():
        value = package.value
        return lambda: value

    assert result_of(function)[0] == 3
    assert not visits


def test_device_functions_are_cached_after_an_uncached_use():
    value = 4
    function = spirv.jit(lambda: value)
    result_of(function)
    result_of(function, cache=True)
    result, kernel = result_of(function, cache=True)
    assert (result, kernel.stats.cache_hits.total()) == (4, 1)


@pytest.mark.parametrize("hidden", ["overload", "njit"])
def test_what_was_compiled_unseen_stays_out_of_the_cache(hidden):
    value = 1
    inner = njit(lambda: value) if hidden == "njit" else overloaded(lambda: lambda: value)
    assert result_of(overloaded(lambda: lambda: inner()))[0] == 1
    value = 2
    with pytest.warns(NumbaWarning, match="before any kernel had cache=True"):
        result_of(inner, cache=True)
