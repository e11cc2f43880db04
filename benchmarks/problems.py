"""Each workload's data, launch shape and right answer. It needs only NumPy."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

f32, i32 = np.float32, np.int32


@dataclass
class Problem:
    """Every implementation takes `arguments`, and writes its result to the last of them."""

    grid: tuple[int, ...]
    block: tuple[int, ...]
    arguments: list[Any]
    #: What the twin takes as further `int` arguments, since a pointer has no shape.
    extents: tuple[int, ...]
    expected: Callable[[], np.ndarray]
    tolerance: float = 1e-4

    @cached_property
    def answer(self) -> np.ndarray:
        return self.expected()

    def check(self, found: np.ndarray) -> None:
        # In pieces that stay in the cache, which is several times faster.
        assert found.shape == self.answer.shape
        parts = (np.array_split(x.ravel(), x.size // 2**16 + 1) for x in (found, self.answer))
        for part, right in zip(*parts):
            if not np.array_equal(part, right):
                np.testing.assert_allclose(part, right, self.tolerance, self.tolerance)


#: By name. Each takes a number whose square divides its work: 1 for timing, more for a check.
PROBLEMS: dict[str, Callable[[float], Problem]] = {}
#: Iris Xe and Arc A would compute these in float32.
IN_FLOAT64 = {"stencil_3d"}


def problem(make: Callable[[float], Problem]) -> Callable[[float], Problem]:
    PROBLEMS[make.__name__] = make
    return make


def _size(ideal: float, multiple: int = 1) -> int:
    return max(round(ideal / multiple), 1) * multiple


def _random(*shape: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).random(shape, f32)


def _cover(*extents: int, block: tuple[int, ...] = (256,)) -> tuple[Any, Any]:
    return tuple(-(-n // threads) for n, threads in zip(extents, block)), block


@problem
def axpy(shrink: float) -> Problem:
    n = _size(2**23 / shrink**2, 256)
    x, y = _random(n), _random(n, seed=1)
    return Problem(*_cover(n), [f32(1.5), x, y, np.zeros(n, f32)], (n,), lambda: 1.5 * x + y)


@problem
def grid_stride(shrink: float) -> Problem:
    n = _size(2**22 / shrink**2, 256)
    x, y = _random(n), _random(n, seed=1)
    return Problem((1024,), (256,), [x, y, np.zeros(n, f32)], (n,), lambda: x * y)


@problem
def black_scholes(shrink: float) -> Problem:
    n = _size(2**21 / shrink**2, 256)
    spot, strike, years = (
        5 + 25 * _random(n),
        1 + 99 * _random(n, seed=1),
        0.25 + _random(n, seed=2),
    )
    rate, volatility = f32(0.02), f32(0.3)

    def expected() -> np.ndarray:
        def normal(d: np.ndarray) -> np.ndarray:
            return np.frompyfunc(math.erfc, 1, 1)(-d / math.sqrt(2)).astype(float) / 2

        spread = volatility * np.sqrt(years)
        d = (np.log(spot / strike) + (rate + volatility**2 / 2) * years) / spread
        return spot * normal(d) - strike * np.exp(-rate * years) * normal(d - spread)

    arguments = [spot, strike, years, rate, volatility, np.zeros(n, f32)]
    return Problem(*_cover(n), arguments, (n,), expected)


@problem
def stencil_1d(shrink: float) -> Problem:
    n = _size(2**23 / shrink**2, 256)
    a = _random(n)
    arguments = [a, np.zeros(n, f32)]
    return Problem(*_cover(n), arguments, (n,), lambda: np.pad(a[:-2] + a[1:-1] + a[2:], 1) / 3)


@problem
def stencil_2d(shrink: float) -> Problem:
    n = _size(2048 / shrink)
    a = _random(n, n)

    def expected() -> np.ndarray:
        return (
            np.pad(a[1:-1, 1:-1] + a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:], 1) / 5
        )

    return Problem(*_cover(n, n, block=(32, 8)), [a, np.zeros_like(a)], (n, n), expected)


@problem
def matmul(shrink: float) -> Problem:
    n = _size(512 / shrink ** (2 / 3), 16) + 8
    a, b = _random(n, n), _random(n, n, seed=1)
    return Problem(
        *_cover(n, n, block=(16, 16)), [a, b, np.zeros_like(a)], (n, n, n), lambda: a @ b
    )


@problem
def reduction(shrink: float) -> Problem:
    n = _size(2**21 / shrink**2, 256)
    a = _random(n)
    arguments = [a, np.zeros(n // 256, f32)]
    return Problem(*_cover(n), arguments, (n,), lambda: a.reshape(-1, 256).sum(axis=1))


@problem
def scan(shrink: float) -> Problem:
    n = _size(2**20 / shrink**2, 256)
    a = _random(n)
    arguments = [a, np.zeros(n, f32)]
    return Problem(*_cover(n), arguments, (n,), lambda: a.reshape(-1, 256).cumsum(axis=1).ravel())


@problem
def histogram(shrink: float) -> Problem:
    n = _size(2**21 / shrink**2, 256)
    data = (_random(n) ** 2 * 256).astype(np.uint8)
    arguments = [data, np.zeros(256, i32)]
    return Problem((128,), (256,), arguments, (n,), lambda: np.bincount(data, minlength=256), 0)


@problem
def nbody(shrink: float) -> Problem:
    n = _size(4096 / shrink)
    position, mass = _random(n, 3), _random(n, seed=1) / n

    def expected() -> np.ndarray:
        offset = position[None] - position[:, None]
        pull = mass * ((offset**2).sum(axis=2) + 0.01) ** -1.5
        return np.einsum("ijk,ij->ik", offset, pull)

    arguments = [position, mass, np.zeros((n, 3), f32)]
    return Problem(*_cover(n, block=(128,)), arguments, (n,), expected, 1e-3)


@problem
def nbody_rows(shrink: float) -> Problem:
    return nbody(shrink)


@problem
def spmv(shrink: float) -> Problem:
    n = _size(2**18 / shrink**2, 256)
    rng = np.random.default_rng(0)
    starts = np.concatenate([[0], rng.integers(8, 24, n).cumsum()]).astype(i32)
    rows = np.repeat(np.arange(n), np.diff(starts))
    columns = ((rows + rng.integers(-500, 500, rows.size)) % n).astype(i32)
    values, x = _random(rows.size), _random(n, seed=1)
    arguments = [starts, columns, values, x, np.zeros(n, f32)]
    return Problem(*_cover(n), arguments, (n,), lambda: np.bincount(rows, values * x[columns]))


@problem
def distances(shrink: float) -> Problem:
    n, features = _size(1024 / shrink), 32
    a, b = _random(n, features), _random(n, features, seed=1)

    def expected() -> np.ndarray:
        return np.linalg.norm(a[:, None] - b[None], axis=2)

    arguments = [a, b, np.zeros((n, n), f32)]
    return Problem(*_cover(n, n, block=(16, 16)), arguments, (n, n, features), expected)


@problem
def kmeans(shrink: float) -> Problem:
    n, clusters, features = _size(2**17 / shrink**2, 256), 16, 12
    centres = _random(clusters, features)
    labels = np.random.default_rng(1).integers(0, clusters, n)
    points = centres[labels] + _random(n, features, seed=2) / 50
    arguments = [points, centres, np.zeros(n, i32)]
    return Problem(*_cover(n), arguments, (n, clusters, features), lambda: labels, 0)


@problem
def sliding_window(shrink: float) -> Problem:
    n, width = _size(2**21 / shrink**2, 256), 32
    a = _random(n + width - 1)

    def expected() -> np.ndarray:
        return np.convolve(a, np.ones(width) / width, "valid")

    return Problem(*_cover(n), [a, i32(width), np.zeros(n, f32)], (n,), expected)


@problem
def vector_copy(shrink: float) -> Problem:
    n = _size(2**23 / shrink**2, 256)
    a = _random(n)
    return Problem(*_cover(n // 4), [a, np.zeros(n, f32)], (n // 4,), lambda: a, 0)


@problem
def register_gemm(shrink: float) -> Problem:
    n = _size(512 / shrink ** (2 / 3), 128)
    a, b = _random(n, n), _random(n, n, seed=1)
    arguments = [a, b, np.zeros_like(a)]
    return Problem((n // 128, n // 128), (256, 1), arguments, (n, n), lambda: a @ b)


@problem
def softmax(shrink: float) -> Problem:
    rows, columns = _size(2048 / shrink**2), 1000
    a = 10 * _random(rows, columns)

    def expected() -> np.ndarray:
        powers = np.exp(a.astype(float))
        return powers / powers.sum(axis=1, keepdims=True)

    arguments = [a, np.zeros_like(a)]
    return Problem(*_cover(32 * rows, block=(128,)), arguments, (rows, columns), expected, 1e-6)


@problem
def radix_pass(shrink: float) -> Problem:
    n, shift = _size(2**20 / shrink**2, 256), 8
    keys = np.random.default_rng(0).integers(0, 2**32, n, np.uint32)
    digits = (keys >> shift & 15).astype(np.uint8)
    counts = np.bincount(digits.astype(int) * (n // 256) + np.arange(n) // 256, minlength=n // 16)
    starts = (counts.cumsum() - counts).reshape(16, -1).T.astype(i32, order="C")
    arguments = [keys, i32(shift), starts, np.zeros_like(keys)]
    return Problem(*_cover(n), arguments, (), lambda: keys[digits.argsort(kind="stable")], 0)


@problem
def stencil_3d(shrink: float) -> Problem:
    shape = (_size(128 / shrink), _size(128 / shrink), 160)
    a = np.random.default_rng(0).random(shape)

    def expected() -> np.ndarray:
        around = sum(np.roll(a, step, axis) for step in (1, -1) for axis in range(3))
        return np.pad((0.4 * a + 0.1 * around)[1:-1, 1:-1, 1:-1], 1)

    launch = _cover(*shape[::-1], block=(32, 4, 2))
    return Problem(*launch, [a, np.zeros_like(a)], shape, expected, 1e-12)
