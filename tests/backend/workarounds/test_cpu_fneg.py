"""A float that is negated, in any spelling, stays its own thread's across a barrier."""

import math

import numpy as np
import pytest

from numba_spirv import spirv

TABLE = np.array([-1.0, 1.0])

#: Each is computed before a barrier, and in a loop after one, from where it can be hoisted.
SPELLINGS = [
    "-x", "-np.float32(x)", "-float(i)", "math.exp(-x)", "x * -1.0", "x / -1.0", "-0.0 - x",
    "0.0 - x", "x * (k - 1)", "x * (k - 1.0)", "x * (-1) ** (k + 1)", "(-complex(x, 2)).real",
    "x * (-1.0 if x > k else 1.0)", "x * math.cos(math.pi * (k + 1))", "x * TABLE[k]",
    "x * weights[k]", "x * (1.0, -1.0)[k]", "x * n if n == -1 else 0.0", "x - 2 * x",
    "k * x - x * x", "x * (factors[k] + 1.0)", "math.copysign(x, -1.0)",
]  # fmt: skip

BODY = """
    x, weights = a[i], {array}(2, np.int32)
    weights[0], weights[1], k = -1, 1, 0
    factors = {array}(2, np.float64)
    factors[0], factors[1] = -2.0, 0.0
    {before}
    for k in range({turns}):
        {barrier}
        {after}
"""


def source_of(**parts):
    before = [f"v{n} = float({x})" for n, x in enumerate(SPELLINGS)]
    after = [f"out[i, {n}, k] = v{n}, float({x})" for n, x in enumerate(SPELLINGS)]
    return BODY.format(before="; ".join(before), after="; ".join(after), **parts)


@pytest.mark.parametrize("fastmath", [False, True])
@pytest.mark.parametrize("turns", ["2", "1 - n"])
@pytest.mark.parametrize("barrier", ["spirv.syncthreads()", "spirv.syncthreads_count(x > 1)"])
def test_spellings(barrier, turns, fastmath, run_each_way):
    names = {"np": np, "math": math, "spirv": spirv, "TABLE": TABLE}
    on_device = source_of(array="spirv.local.array", barrier=barrier, turns=turns)
    on_host = source_of(array="np.empty", barrier="pass", turns=turns)
    exec(f"def kernel(a, n, out):\n    i = spirv.grid(1){on_device}", names)
    exec(f"def thread(a, n, out, i):{on_host}", names)
    a = np.random.default_rng(0).random(256) + 0.5
    out, expected = np.zeros((2, 256, len(SPELLINGS), 2, 2))
    out = run_each_way(names["kernel"], a, -1, out, threads=256, block=128, fastmath=fastmath)
    for i in range(256):
        names["thread"](a, -1, expected, i)
    right = np.isclose(out, expected, rtol=1e-4, atol=1e-5).all(axis=(0, 2, 3))
    assert [spelling for spelling, ok in zip(SPELLINGS, right) if not ok] == []


def test_vectors(run_each_way):
    def negate(a):
        vectors, i = a.view(spirv.float32x4), spirv.grid(1)
        minus, product = -vectors[i, 0], vectors[i, 1] * np.float32(-1)
        spirv.syncthreads()
        vectors[i, 0], vectors[i, 1] = minus, product

    a = np.arange(128 * 8, dtype=np.float32).reshape(128, 8)
    assert run_each_way(negate, a, threads=128, block=128).tolist() == (-a).tolist()


def negate_across_barrier(a):
    minus = -a[spirv.grid(1)]
    spirv.syncthreads()
    a[spirv.grid(1)] = minus


def test_signs_of_zero_and_nan_flip(run_each_way):
    a = np.tile(np.float32([0.0, -0.0, np.nan, -np.inf, 1e-45]), 13)
    assert run_each_way(negate_across_barrier, a, threads=65, block=65).tobytes() == (-a).tobytes()


def test_the_fault(run_on_faulty_driver, switch_off):
    def is_right():
        a = np.arange(128.0)
        out = run_on_faulty_driver(negate_across_barrier, a, threads=128, block=128)
        return np.array_equal(out, -a)

    assert is_right()
    switch_off("avoid-negations")
    assert not is_right()
