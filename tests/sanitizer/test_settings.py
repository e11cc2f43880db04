"""The ways to ask for the sanitizer, and the other features beside which it must work."""

import numpy as np
import pytest

from numba_spirv import event_log, spirv
from numba_spirv.errors import OutOfMemoryError


def count(values, step):
    values[spirv.grid(1) * step] += 1


def test_the_environment_asks_for_it_and_the_cache_keeps_both_forms(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    for hits in 0, 1:
        monkeypatch.delenv("NUMBA_SPIRV_SANITIZE", raising=False)
        plain = spirv.jit(cache=True)(count)
        monkeypatch.setenv("NUMBA_SPIRV_SANITIZE", "1")
        checked = spirv.jit(cache=True)(count)
        plain[1, 8](np.zeros(8), 0)
        with pytest.raises(spirv.SanitizerError, match=r"race on values\[0\]"):
            checked[1, 8](np.zeros(8), 0)
        assert [x.stats.cache_hits.total() for x in (plain, checked)] == [hits, hits]


def test_library_kernels_take_the_option():
    @spirv.guvectorize(["void(int64[:], int64[:])"], "(n)->(n)", sanitize=True)
    def tally(row, out):
        out[:] = 0
        out[row[0]] = 1

    assert tally(np.array([[0, 0], [1, 0]])).tolist() == [[1, 0], [0, 1]]
    with pytest.raises(spirv.SanitizerError, match="out of bounds"):
        tally(np.array([[2, 0]]))


def test_library_kernels_raise_nothing(monkeypatch):
    monkeypatch.setenv("NUMBA_SPIRV_SANITIZE", "1")
    values = np.arange(5000)
    assert spirv.reduce(lambda a, b: a + b)(values) == values.sum()


def test_a_captured_array_is_watched():
    captured = spirv.to_device(np.zeros(4))

    @spirv.jit(sanitize=True)
    def fill(given):
        t = spirv.threadIdx.x
        given[t] = captured[3 - t]

    fill[1, 4](np.zeros(4))
    with pytest.raises(spirv.SanitizerError, match="data race"):
        fill[1, 4](captured)


@pytest.mark.parametrize("target", ["xe-hpg", "xe-lp"])
def test_a_gpu_s_log_is_checked_afterwards_and_never_cut_short(hold_to, monkeypatch, target):
    hold_to(target)
    monkeypatch.setattr(event_log, "capacity", lambda target: 2**10)
    kernel = spirv.jit(sanitize=True)(count)
    kernel[4, 64](np.zeros(256, np.int32), 1)
    with pytest.raises(spirv.SanitizerError, match="data race"):
        kernel[4, 64](np.zeros(256, np.int32), 0)
    with pytest.raises(OutOfMemoryError, match="its log holds 1024 accesses"):
        kernel[8, 64](np.zeros(512, np.int32), 1)
