"""Branches and loops, against Python."""

# ruff: noqa: F821, F841

import numpy as np
import pytest
from numba import literal_unroll, prange
from oracles import every_pair, matches_python

from numba_spirv import spirv

SMALL = np.arange(-4, 12)
PAIRS = every_pair(SMALL, SMALL)
TABLE = np.array([3, -1, 4, 1, -5, 9, 2])
MATRIX = np.arange(12).reshape(3, 4)
MIXED = (1, 2.5, True)


def branches(x, y):
    if x < 0:
        kind = 1
    elif x == 0 or y == 0:
        kind = 2
    elif not (x > y and y > 2):
        kind = 3
    else:
        kind = 4
    return kind, x if x > y else y, x and y, x or y, 0 <= x < y <= 9, not x


def ranges(x, y):
    a = b = c = d = e = 0
    for i in range(x):
        a += i
    for i in range(x, y):
        b = 3 * b + i
    for i in range(x, y, 3):
        c = 3 * c + i
    for i in range(x, y, -2):
        d = 3 * d + i
    if y:
        for i in range(x, 20 * y, y):
            e += i
    return a, b, c, d, e, len(range(x, y, 2)), x in range(1, y, 3), range(x, y).stop


def reversed_loops(x, y):
    a = b = c = d = 0
    for i in reversed(range(x, y)):
        a = 3 * a + i
    for i in reversed(range(y, x, -3)):
        b = 3 * b + i
    for item in reversed((x, y, 5)):
        c = 3 * c + item
    for item in reversed(TABLE):
        d = 3 * d + item
    return a, b, c, d


def jumps(x, y):
    total = 0
    for i in range(x):
        if i == y:
            break
        if i % 3 == 0:
            continue
        for j in range(i):
            if j * i > 20:
                break
            total += j
        else:
            total += 100
    else:
        total += 10000
    n = 0
    while n < y:
        n += 1
        if n == x:
            break
    else:
        n = -1
    while True:
        y += 2
        if y > x:
            break
    return total, n, y


def early_returns(x, y):
    for i in range(x):
        for j in range(y):
            if i * j == 12:
                return i, j
    if x < 0:
        return -1, -1
    return 0, x


def sequences(x, y):
    a = b = c = d = e = 0
    for item in TABLE:
        a = 2 * a + item * x
    for i, item in enumerate(TABLE, y):
        b += i * item
    for i, (p, q, r) in enumerate(zip(TABLE, (x, y, 7), range(x))):
        c += i + p * q - r
    for row in MATRIX:
        for item in row:
            d = d * 2 + item - y
    for p, q in ((x, y), (y, 1)):
        e = e * 7 + p - q
    return a, b, c, d, e


def assigned_on_some_paths(x, y):
    if x > 0:
        late = x * 2
    if y > 0:
        row = MATRIX[y % 3]
    for i in range(x):
        last = i
        if i > 0:
            total = previous + i
        previous = i
    return late + last + i if x > 0 else 0, row[1] if y > 0 else 0, total if x > 1 else 0


def changing_types(x, y):
    total = 0
    for _ in range(x):
        total += y / 2
    found = None
    for i in range(y):
        if i * i > x:
            found = i
            break
    return total, -1 if found is None else found + 1


def swaps(x, y):
    a, b, c = 0, 1, y
    for _ in range(x):
        a, b, c = b, c, a + b
    while (y := y - 2) > 0:
        a, b = b, a
    return a, b, c


def explicit_iterators(x, y):
    items = iter(range(x, x + 10))
    first = next(items)
    total = 0
    for item in items:
        total += item
        if item > y:
            break
    p, q, r, s = MATRIX[x % 3]
    for i in prange(y):
        total += i
    return first, total, p + 2 * q + 3 * r + 4 * s


def matching(x, y):
    match x:
        case 0:
            result = 10
        case 1 | 2:
            result = 20
        case other if other > y:
            result = other
        case _:
            result = -1
    return (result,)


@pytest.mark.parametrize(
    "function",
    [
        branches,
        ranges,
        reversed_loops,
        jumps,
        early_returns,
        sequences,
        assigned_on_some_paths,
        changing_types,
        swaps,
        explicit_iterators,
        matching,
    ],
)
def test_control_flow(function):
    matches_python(function, *PAIRS)


def test_literal_unroll():
    def unrolled(x):
        total = 0.0
        for item in literal_unroll(MIXED):
            total = total * 2 + item * x
        both = (x, x / 4)
        for item in literal_unroll(both):
            total += item
        return (total,)

    matches_python(unrolled, SMALL)


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint64])
def test_a_range_at_the_end_of_its_type_ends(dtype):
    def count(start, stop, step):
        n = 0
        for _ in range(start, stop, step):
            n += 1
        return n, len(range(start, stop, step))

    top = np.iinfo(dtype).max
    matches_python(count, *np.array([[top - 10, top, 4], [top - 3, top, 100]], dtype).T.copy())


def test_a_step_of_zero_raises():
    @spirv.jit
    def kernel(out, step):
        for i in range(0, 4, step):
            out[i] = 1

    with pytest.raises(ValueError, match="must not be zero"):
        kernel[1, 1](np.zeros(4), 0)
