"""A boolean that IGC 2.40 extends to 64 bits can overwrite what other lanes hold."""

import os
import subprocess
import sys

import numpy as np
import pytest
from level_zero.stand_in import PRODUCT, needs_model

from numba_spirv import spirv

NAMES = [f"x{k}" for k in range(30)]
PROGRAM = f"""
import numpy as np
from numba_spirv import spirv

@spirv.jit
def kernel(a, out, flags):
    t = spirv.laneid
    {", ".join(NAMES)} = {", ".join(f"a[{k}, t]" for k in range(30))}
    spirv.syncwarp()
    if a[0, t] < 50:
        {"; ".join(f"out[{k}, t] = x{k}" for k in range(30))}
    else:
        {"; ".join(f"flags[{k}, t] = a[{k + 1}, t] > 30" for k in range(4))}

a = np.random.default_rng(0).integers(0, 100, (30, 32)).astype(np.int32)
kernel[1, 32](a, out := np.zeros_like(a), np.zeros((4, 32), np.int64))
print((out == np.where(a[0] < 50, a, 0)).all())
"""


@needs_model
@pytest.mark.skipif(PRODUCT != "bmg", reason="the fault depends on the choice of registers")
def test_the_other_side_of_a_branch_keeps_its_values():
    def is_right(skipped):
        # The compiler then allocates registers as it does for a large kernel.
        variables = {"IGC_VISAOptions": "-nolocalra -noroundrobin", "NEO_CACHE_PERSISTENT": "0"}
        variables |= {"NUMBA_SPIRV_SKIP": skipped}
        command = [sys.executable, "-c", PROGRAM]
        return subprocess.check_output(command, env=os.environ | variables) == b"True\n"

    assert is_right("") and not is_right("hide-wide-flags")


def test_choices_that_differ_by_one_keep_their_answers():
    @spirv.jit
    def kernel(a, out):
        t = spirv.laneid
        x = count = a[t]
        if x & 1:
            count += 1
        out[0, t], out[1, t], out[2, t], out[3, t] = x > 9, -1 if x > 9 else 0, count, -(x < 0)

    kernel[1, 32](a := np.arange(-16, 16) * 3**30, out := np.zeros((4, 32), np.int64))
    np.testing.assert_array_equal(out, [a > 9, -1 * (a > 9), a + (a & 1), -1 * (a < 0)])


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_quotients_of_every_width(dtype):
    @spirv.jit
    def kernel(x, y, out):
        i = spirv.grid(1)
        out[0, i], out[1, i] = divmod(x[i], y[i])

    random = np.random.default_rng(0)
    bits = random.integers(2**64, size=(2, 4096), dtype=np.uint64)
    x, y = bits.view(dtype) >> random.integers(64, size=bits.shape).astype(dtype)
    y[:64], x[:8] = np.arange(1, 65), np.iinfo(dtype).max
    y[(y == 0) | (y + 1 == 0)] = 7
    # Multiples and their neighbours are where an estimate goes wrong.
    x[1024:3072] = x[1024:3072] // y[1024:3072] * y[1024:3072] - (np.arange(2048) % 2).astype(dtype)
    x[8:16] = np.iinfo(dtype).min
    kernel[64, 64](x, y, out := np.zeros((2, 4096), dtype))
    np.testing.assert_array_equal(out, np.divmod(x, y))
