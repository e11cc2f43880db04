"""Recursive device functions run on an explicit stack."""

import numba
import numpy as np
import pytest
from numba.extending import overload, register_jitable
from oracles import every_pair, matches_python, on_device

from numba_spirv import spirv
from numba_spirv.errors import CompileError

device = spirv.jit(device=True)


@register_jitable
def fibonacci(n):
    if n < 2:
        return n
    return fibonacci(n - 1) + fibonacci(n - 2)


@register_jitable
def ackermann(m, n):
    if m == 0:
        return n + 1
    return ackermann(m - 1, ackermann(m, n - 1) if n else 1)


@register_jitable
def is_even(n):
    return True if n == 0 else is_odd(n - 1)


@register_jitable
def is_odd(n):
    return False if n == 0 else is_even(n - 1)


@register_jitable
def partitions(n, largest):
    """Recurses inside a loop, on some rounds only."""
    count = 0
    for part in range(1, largest + 1):
        if part < n:
            count += partitions(n - part, part)
        elif part == n:
            count += 1
    return count


@register_jitable
def halves(n, flag):
    """Its result widens from an integer to a float, and a boolean outlives the call."""
    if n <= 0:
        return 1, fibonacci(3)
    odd = n % 2 == 1
    value, steps = halves(n - 1, not flag)
    return value / 2 + (odd and flag), steps + 1


def test_scalar_recursion(both_index_widths):
    def calls(m, n):
        value, steps = halves(n, m > 0)
        return fibonacci(n), ackermann(m, n), is_even(n), is_odd(m), partitions(n, n), value, steps

    matches_python(calls, *every_pair(np.arange(3), np.arange(12)))


def test_njit_and_declared_functions():
    @numba.njit
    def factorial(n):
        return 1 if n < 2 else n * factorial(n - 1)

    @spirv.jit("float32(float32, int32)", device=True)
    def power(x, n):
        return x * power(x, n - 1) if n else 1

    results = on_device(lambda n: (factorial(n), power(1.5, n)), [0, 5, 10])
    np.testing.assert_equal(results, [[1, 120, 3628800], np.float32(1.5) ** [0, 5, 10]])


def test_views_that_trade_places():
    @device
    def merge_sort(source, target):
        if len(target) < 2:
            return
        middle = len(target) // 2
        left, right = source[:middle], source[middle:]
        merge_sort(target[:middle], left)
        merge_sort(target[middle:], right)
        i = j = 0
        for k in range(len(target)):
            if j == len(right) or (i < len(left) and left[i] <= right[j]):
                target[k] = left[i]
                i += 1
            else:
                target[k] = right[j]
                j += 1

    @spirv.jit
    def kernel(scratch, rows):
        i = spirv.grid(1)
        merge_sort(scratch[i], rows[i])

    rows = np.random.default_rng(0).random((40, 37), np.float32)
    expected = np.sort(rows)
    kernel[2, 20](rows.copy(), rows)
    np.testing.assert_array_equal(rows, expected)


def test_each_level_has_its_own_local_array():
    @device
    def nested(n, outer, counts):
        own = spirv.local.array(3, np.int64)
        for i in range(3):
            own[i] = outer[i] * 2 + n
        spirv.atomic.add(counts[1:], 0, 1)
        below = nested(n - 1, own, counts[1:]) if n else 0
        return below + own[n % 3]

    def model(n, outer):
        own = outer * 2 + n
        return (model(n - 1, own) if n else 0) + own[n % 3]

    @spirv.jit
    def kernel(first, out, counts):
        i = spirv.grid(1)
        out[i] = nested(i, first, counts)

    first, out, counts = np.arange(3), np.zeros(6, np.int64), np.zeros(7, np.int32)
    kernel[1, 6](first, out, counts)
    assert out.tolist() == [model(n, first) for n in range(6)]
    assert counts.tolist() == [0, 6, 5, 4, 3, 2, 1]


def test_barriers():
    @device
    def fold(values, width):
        if width:
            if spirv.threadIdx.x < width:
                values[spirv.threadIdx.x] += values[spirv.threadIdx.x + width]
            spirv.syncthreads()
            fold(values, width // 2)

    @spirv.jit
    def kernel(data):
        values = spirv.shared.array(64, np.int64)
        values[spirv.threadIdx.x] = data[spirv.threadIdx.x]
        spirv.syncthreads()
        fold(values, 32)
        data[spirv.threadIdx.x] = values[0]

    data = np.arange(64)
    kernel[1, 64](data)
    assert (data == 2016).all()


@pytest.mark.parametrize("limit", [None, 1000])
def test_the_depth_is_limited(limit, monkeypatch):
    if limit:
        monkeypatch.setenv("NUMBA_SPIRV_RECURSION_LIMIT", str(limit))
    limit = limit or 128

    @spirv.jit(device=True)
    def levels(n):
        return levels(n - 1) + 1 if n > 1 else 1

    @spirv.jit
    def kernel(out, n):
        out[0] = levels(n)

    out = np.zeros(1)
    with pytest.raises(RecursionError, match=f"deeper than {limit} calls"):
        kernel[1, 1](out, limit + 1)
    kernel[1, 1](out, limit)
    assert out[0] == limit


@device
def runaway(n):
    return runaway(n + 1) + 1


@device
def nesting(x, n):
    return nesting((x,), n - 1) if n else 0


@device
def last_part(array):
    return last_part(array[1:]) if len(array) > 1 else array


def countdown(n):
    raise NotImplementedError


@overload(countdown)
def _countdown(n):
    return lambda n: countdown(n - 1) if n else 0


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (lambda a: runaway(a[0]) and None, "runaway recursion"),
        (lambda a: nesting(a[0], 3) and None, "new argument types at each level"),
        (lambda a: countdown(a[0]) and None, "as when an @overload recurses"),
        (lambda a: last_part(a).fill(0), "cannot return an array"),
    ],
)
def test_recursion_that_is_refused(kernel, message):
    with pytest.raises(CompileError, match=message):
        spirv.jit(kernel)[1, 1](np.zeros(4))
