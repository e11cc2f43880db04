"""Lists, comprehensions, attributes and `literally`, against the same code in Python."""

import dataclasses
import math
import numbers
import sys
from types import SimpleNamespace

import numba
import numpy as np
import pytest

from numba_spirv import spirv
from numba_spirv.cache.fingerprint import DependencyFingerprint
from numba_spirv.frontend.target import compiling

WEIGHTS = [1, 2.5, 4]
SQUARES = [k * k for k in range(40)]
OPTIONS = {"step": 0.5}


class Grid:
    SIZE = 3
    OFFSETS = [(0, 1), (1, 0.5)]  # noqa: RUF012


@dataclasses.dataclass
class Physics:
    gravity: float
    inner: SimpleNamespace

    @property
    def twice(self):
        return 2 * self.gravity


PHYSICS = Physics(9.5, SimpleNamespace(table=np.arange(3.0)))


def lists(a, out, i):
    window = [a[0], a[1], 7]
    out[0] = window[i] + WEIGHTS[i] + SQUARES[-i] + len(window + WEIGHTS) + ([0.5] * 3)[i]
    out[1:4] = window
    out[4] = max(window) + (i in WEIGHTS) + (True, 2, 3.5)[i] + np.dot(WEIGHTS, a[:3])
    for k, weight in enumerate(WEIGHTS):
        out[5] += k * weight


def comprehensions(a, out, i):
    k = 100
    out[0] = sum(a[k] * k for k in range(len(a))) + sum([k for k in range(i)], 0.5) + k
    out[1] = min(a[k] for k in range(i, 5)) + max([x for x in a if x < 0])
    out[2] = sum(sum(a[k] for k in range(n)) for n in range(4) for _ in range(n) if n != i)
    out[3] = min((abs(x), k) for k, x in enumerate(a))[1] + max((k for k in range(0)), default=9)
    out[4] = any(x > 2 for x in a) + 2 * all([x > 2 for x in a])
    halves = [x / 2 for x in a if x > 0]
    out[5] = halves[i] + len(halves) + np.array([k * i for k in range(3)]).sum()


def sequences(a, out, i):
    low, middle, _ = sorted((a[0], i, a[1]))
    x, y = (a[k] * i for k in range(2))
    out[:3] = low + middle, sorted(a, reverse=True)[1], sorted(v * v for v in a)[i]
    out[3] = x - y + math.prod(v for v in a)
    out[4:] = np.array([[a[j + k] for k in range(3)] for j in range(2)]) @ a[:3]


def classes(a, out, i):
    out[:3] = isinstance(a, np.ndarray), isinstance(i, np.ndarray), isinstance(a[0], np.floating)
    out[3:5] = isinstance(i, (np.floating, int)), isinstance(a[0], numbers.Integral)


def dtypes(a, out, i):
    out[:3] = a.dtype == np.float64, a.dtype == np.float32, a.dtype != out.dtype
    out[3:5] = a.dtype in (np.int32, np.float64), type(a[0]) == type(np.int8(i))  # noqa: E721
    out[5] = a.dtype.itemsize * np.dtype(np.int16).itemsize


def attributes(a, out, i):
    scratch, physics = np.ones(Grid.SIZE), PHYSICS
    out[0] = scratch.sum() + physics.gravity + PHYSICS.twice + PHYSICS.inner.table[i]
    for dx, dy in Grid.OFFSETS:
        out[1] += dx + dy * OPTIONS["step"]
    out[2] = sys.float_info.epsilon


@pytest.mark.parametrize(
    "function", [lists, comprehensions, sequences, classes, dtypes, attributes]
)
def test_as_in_python(function):
    a, found, expected = np.array([3.0, -1, 4, -2, 0.5]), np.zeros(6), np.zeros(6)
    function(a, expected, 2)
    spirv.jit(function)[1, 1](a, found, 2)
    np.testing.assert_array_equal(found, expected)


def test_a_generator_stops_at_its_answer_and_may_be_empty():
    @spirv.jit(boundscheck=True)
    def kernel(a, n):
        a[0] = any(a[k] > 0 for k in range(1000)) + min(k for k in range(n))

    a = np.array([0, 5])
    kernel[1, 1](a, 1)
    assert a[0] == 1
    with pytest.raises(ValueError, match="empty sequence"):
        kernel[1, 1](a, 0)


@numba.njit
def _pick(m, index):
    return np.sum(m[index])


@numba.njit
def _extend(items):
    items += [1]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda m: m.fill(_pick(m, [0, 1])), "cannot index with a list"),
        (lambda m: _extend([0, 1]), "cannot change a list"),
        (lambda m: m.fill((sorted(m[0]) * 2)[0]), "can only be indexed"),
        (lambda m: [m[k] for k in range(2)][1].fill(0), "holds numbers"),
        (lambda m: m.fill(OPTIONS.get("step")), "'get'.*not supported"),
        (lambda m: m.fill(spirv.literally(m.size)), "takes an argument itself"),
        (lambda m: print("%d %d" % m.size), "cannot fill"),  # noqa: UP031
        (lambda m: m.fill(m.shape == [2, 2]), "compares a list with a tuple"),
        (lambda m: m.fill(any((last := x) > 0 for x in m[0]) + last), "inside a generator"),
        (lambda m: m.fill(sum((y := x * 2) * y for x in m[0])), "inside a generator"),
        (lambda m: m.fill(Grid.SISE), "Grid has no attribute 'SISE'"),
        (lambda m: print(f"{m[0, 0]:d}"), "cannot show float64 in the format 'd'"),
    ],
)
def test_where_a_constant_would_mean_something_else(function, message):
    with pytest.raises(spirv.CompileError, match=message):
        spirv.jit(function)[1, 1](np.ones((2, 2)))


def test_the_cache_sees_the_attributes_that_a_pickle_leaves_out():
    class Settings:
        shared = 1

        def __getstate__(self):
            return {}

    settings = Settings()

    def digest():
        with compiling():
            return DependencyFingerprint(lambda: settings.own + settings.shared).digest()

    digests = {digest()}
    settings.own = 1
    digests.add(digest())
    Settings.shared = 2
    assert len(digests | {digest()}) == 3


@pytest.mark.parametrize("signature", [None, "void(float64[:], int32)"])
def test_literally_compiles_a_kernel_for_each_value(signature):
    @numba.njit
    def tile_size(n):
        return spirv.shared.array(numba.literally(n), np.float32).size

    def store(out, n):
        out[0] = tile_size(n)

    kernel, out = spirv.jit(signature)(store), spirv.to_device(np.zeros(1))
    for n in (16, 32, 16, np.int32(32)):
        kernel[1, 1](out, n)
        assert out[0] == n
    assert sum(kernel.stats.cache_misses.values()) == 2


def test_literally_needs_an_integer():
    with pytest.raises(spirv.CompileError, match=r"literally\(\) needs the value of 'x'"):
        spirv.jit(lambda a, x: a.fill(spirv.literally(x)))[1, 1](np.zeros(1), 0.5)


def test_printing(capsys):
    def show(m, z, n):
        print(f"{m[0, 1]:8.3f}|{n:<4d}|{n:#x}|{z[0]:.2f}|{'a':>3}|{m[1, 1]:.{Grid.SIZE}e}")
        print("%8.3f|%-4d|%04x|%+d|%5s %3s 100%%" % (m[0, 1], n, n, m[0, 0], n, "a"))  # noqa: UP031
        print(m, m[0] > 0, z * 2, m[:0, 0], [n, 1])

    arguments = np.array([[-1, 0.1], [2, 1 / 3]], np.float32), np.array([1 - 2j]), 26
    show(*arguments)
    expected = capsys.readouterr().out
    spirv.jit(show)[1, 1](*arguments)
    assert capsys.readouterr().out == expected
    spirv.jit(lambda a: print(a, "end"))[1, 1](np.arange(300))
    assert capsys.readouterr().out.endswith("255 ...] of shape (300,) end\n")


def test_float_swaps_and_complex_sums():
    @spirv.jit
    def kernel(a, z):
        while True:
            old = a[0]
            if spirv.atomic.cas(a, 0, old, old + 0.5) == old:
                break
        spirv.atomic.compare_and_swap(a[1:], math.nan, 7)
        spirv.atomic.add(z, (1, 0), 1 + 2j)
        spirv.atomic.sub(z, (0, 1), 0.5j)

    a, z = np.array([0, math.nan], np.float32), np.zeros((2, 2), np.complex64)
    kernel[4, 32](a, z)
    assert a.tolist() == [64, 7]
    assert z.tolist() == [[0, -64j], [128 + 256j, 0]]


def test_items_and_math_of_vectors():
    @spirv.jit
    def kernel(a):
        v = math.pow(math.floor(math.sqrt(a.view(spirv.float32x4)[0])), 2)
        for k in range(len(v)):
            a[k] = v[-1 - k] + v[0]

    a = np.array([2, 5, 10, 17], np.float32)
    kernel[1, 1](a)
    assert a.tolist() == [17, 10, 5, 2]


def test_a_signature_can_name_bfloat16():
    dtype = pytest.importorskip("ml_dtypes").bfloat16
    a = np.array([0, 1.5], dtype)
    spirv.jit("void(bfloat16[:])")(lambda a: a.fill(a[1]))[1, 1](a)
    doubled = spirv.vectorize(["bfloat16(bfloat16)"])(lambda x: x + x)(a)
    assert doubled.dtype == dtype and doubled.tolist() == [3, 3]
