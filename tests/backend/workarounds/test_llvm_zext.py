"""An integer that is narrowed, and then widened to less than it was."""

import shutil

import numpy as np
import pytest
from llvmlite.binding import llvm_version_info

from numba_spirv import spirv


def low_bytes(numbers, out):
    out[spirv.grid(1)] = np.uint8(numbers[spirv.grid(1)])


def test_the_low_byte_is_kept(run_portable):
    numbers = np.array([-1, 2**40 + 40000, 255, -(2**33) + 7])
    out = run_portable(low_bytes, numbers, np.zeros(4, np.int32), threads=4, block=4)
    assert out.tolist() == (numbers & 255).tolist()


@pytest.mark.skipif(not shutil.which("spirv-val"), reason="needs spirv-val")
@pytest.mark.skipif(llvm_version_info[0] != 22, reason="the fault was seen in LLVM 22")
def test_the_fault(switch_off):
    switch_off("mask-extensions")
    # The tests validate every binary.
    with pytest.raises(AssertionError, match="BitwiseAnd"):
        spirv.compile_spirv(low_bytes, "void(int64[::1], int32[::1])")
