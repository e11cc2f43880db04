"""Local arrays at indices in which threads differ, in blocks wider than the driver's vectors."""

import numpy as np
import pytest

from numba_spirv import spirv

PROGRAMS = {
    "sum": "t[abs(x) % 5 + 1] = 99; out[i, 0] = t[1]",
    "slice": "t[1:][x % 5] = 99; out[i, 0] = t[1]",
    "negative": "t[x % -5 - 2] = 99; out[i, 0] = t[3]",
    "row": "u = t.reshape(2, 4); u[1, x % 3] = 99; out[i, 0] = u[1, 0] + u[1, x % 4]",
    "load": "t[1] += t[0]; t[x & 7] = 99; out[i, 0] = t[abs(x) % 5 + 1] + t[1]",
    "count": """n = 0
    for k in range(6):
        if a[i, k] > 0:
            t[n + 1] = k
            n += 1
    out[i, 0] = t[1] + t[n]""",
    "exit": """j = 0
    while j < 6 and t[j] < 9:
        j += 1
    t[j + 1] = 99
    out[i, 0] = t[1]""",
    "sort": """for k in range(1, 8):
        v, j = t[k], k - 1
        while j >= 0 and t[j] > v:
            t[j + 1] = t[j]
            j -= 1
        t[j + 1] = v
    out[i, 0] = t[1] + 100 * t[6]""",
    "rounds": """for k in range((x & 3) + 1):
        WAIT
        t[x % -5 + 4] = k
        out[i, 0] += t[1]""",
}


def define(header, program, array, wait, dtype):
    start = f"t, x = {array}(8, dtype), a[i, 0]; t[:] = a[i]"
    names = {"spirv": spirv, "np": np, "dtype": dtype}
    exec(f"def function{header}\n    {start}\n    {program.replace('WAIT', wait)}", names)
    return names["function"]


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
@pytest.mark.parametrize("name", PROGRAMS)
def test_indices_of_each_thread(name, dtype, both_index_widths):
    header, program = "(a, out):\n    i = spirv.grid(1)", PROGRAMS[name]
    kernel = define(header, program, "spirv.local.array", "spirv.syncthreads()", dtype)
    thread = define("(a, out, i):", program, "np.empty", "pass", dtype)
    a = np.random.default_rng(0).integers(-20, 20, (64, 8))
    out, expected = np.zeros((2, 64, 1))
    spirv.jit(kernel)[2, 32](a, out)
    for i in range(64):
        thread(a, expected, i)
    assert out.tolist() == expected.tolist()


def test_loop_counters_stay_in_sight():
    @spirv.jit
    def reverse_rows(a):
        i = spirv.grid(1)
        tile = spirv.local.array((2, 4), np.int64)
        if i < len(a):
            for row in range(2):
                for column in range(4):
                    tile[row, -1 - column] = a[i, row, column]
            a[i] = tile

    a = np.arange(40 * 8).reshape(40, 2, 4)
    expected = a[:, :, ::-1].tolist()
    reverse_rows[2, 32](a)
    assert a.tolist() == expected
    assert "get_num_groups" not in reverse_rows.inspect_llvm(reverse_rows.signatures[0])
