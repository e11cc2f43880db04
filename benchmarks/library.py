"""`vectorize`, `reduce`, fills and copies on device arrays, each beside the same in NumPy."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.timing import interleave
from numba_spirv import spirv


def _cases(n: int) -> dict[str, tuple[Callable[[], Any], Callable[[], Any]]]:
    """Ours and NumPy's. Both return the result."""
    add = spirv.vectorize(["f4(f4, f4)"])(lambda a, b: a + b)
    gaussian = spirv.vectorize(["f4(f4, f4)"])(lambda a, b: math.exp(-(a - b) * (a - b)))
    total, largest = spirv.reduce(lambda a, b: a + b), spirv.reduce(lambda a, b: max(a, b))
    x, y, out = np.random.default_rng(0).random((3, n, n), np.float32)
    dx, dy, dout = map(spirv.to_device, (x, y, out))
    row, flat = dy[0], dx.ravel()

    def assign(target: Any, value: Any) -> Any:
        target[:] = value
        return target

    return {
        "vectorize, a + b": (lambda: add(dx, dy), lambda: x + y),
        "vectorize, a + b with out": (lambda: add(dx, dy, out=dout), lambda: np.add(x, y, out)),
        "vectorize, a + a row": (lambda: add(dx, row), lambda: x + y[0]),
        "vectorize, exp(-(a - b)²)": (lambda: gaussian(dx, dy), lambda: np.exp(-((x - y) ** 2))),
        "reduce, sum": (lambda: total(flat), x.sum),
        "reduce, maximum": (lambda: largest(flat), x.max),
        "a[:] = 1.5": (lambda: assign(dout, 1.5), lambda: assign(out, 1.5)),
        "a[:] = b": (lambda: assign(dout, dx), lambda: assign(out, x)),
        "a.T, copied": (lambda: dx.T, lambda: x.T.copy()),
    }


def measure(shrink: int, rounds: int) -> dict[str, dict[str, float]]:
    """On a square float32 matrix. Our time includes the wait for the device."""
    results = {}
    for name, (ours, numpy) in _cases(2000 // shrink).items():
        np.testing.assert_allclose(np.asarray(ours()), numpy(), 1e-4)
        actions = {"ours": lambda ours=ours: (ours(), spirv.synchronize()), "baseline": numpy}
        results[name] = interleave(actions, rounds)
    return results
