"""Times the CUDA paths of unmodified packages beside their own CPU paths, and prints JSON.

It runs under `python -m numba_spirv run`, which redirects their numba.cuda. The timed runs start
when standard input ends.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Callable

import fast_select
import numpy as np
import stumpy

from benchmarks.timing import interleave, seconds

Program = Callable[[], np.ndarray]


def compare(cuda: Program, cpu: Program, rounds: int) -> dict[str, float]:
    # MultiSURF's CUDA path sums its threshold in float32. So it can differ from the CPU path over
    # a few neighbours, each of which is worth up to 1e-5.
    np.testing.assert_allclose(cuda(), cpu(), rtol=1e-6, atol=1e-4)
    # Not in turns, since each runtime's idle threads spin for a while and slow the other.
    return interleave({"ours": cuda}, rounds) | interleave({"baseline": cpu}, rounds)


def programs_for(shrink: int) -> dict[str, tuple[Program, Program]]:
    """The CUDA path and the CPU path of each."""
    rng = np.random.default_rng(0)
    series = rng.standard_normal(8192 // shrink).cumsum()
    x = rng.standard_normal((800 // shrink, 400))
    y = (x[:, 2] + x[:, 17] > 0).astype(int)

    def scores(method: type, backend: str) -> Program:
        return lambda: method(10, backend=backend).fit(x, y).feature_importances_

    programs = {
        f"stumpy, `gpu_stump` / `stump`, {series.size} points": (
            lambda: stumpy.gpu_stump(series, 64).P_,
            lambda: stumpy.stump(series, 64).P_,
        )
    }
    for method in (fast_select.ReliefF, fast_select.MultiSURF):
        name = f"fast-select, `{method.__name__}`, {len(x)} x {x.shape[1]}"
        programs[name] = scores(method, "gpu"), scores(method, "cpu")
    return programs


def main(shrink: int, rounds: int) -> None:
    # On so little data, a first call is all compilation.
    first_calls = [
        {"first_ours": seconds(cuda), "first_baseline": seconds(cpu)}
        for cuda, cpu in programs_for(16).values()
    ]
    sys.stdin.read()
    pairs = zip(programs_for(shrink).items(), first_calls)
    print(json.dumps({name: first | compare(*paths, rounds) for (name, paths), first in pairs}))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
