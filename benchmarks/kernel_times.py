"""Checks and times one workload: our kernel, its twin, and Numba on the host's cores."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks import kernels, parallel, twins
from benchmarks.problems import Problem
from benchmarks.timing import interleave
from numba_spirv import spirv


def on_device(problem: Problem) -> list[Any]:
    return [spirv.to_device(x) if isinstance(x, np.ndarray) else x for x in problem.arguments]


def checked_launchers(name: str, problem: Problem) -> dict[str, Callable[[], None]]:
    """Both run on the same queue and the same memory."""
    arguments, stream = on_device(problem), spirv.default_stream()
    configured = getattr(kernels, name)[problem.grid, problem.block]

    def ours() -> None:
        configured(*arguments)
        stream.synchronize()

    launchers = {"ours": ours}
    if twins.can_build(stream.sycl_queue):
        launchers |= twins.launchers(stream.sycl_queue, name, problem, arguments)
    for launch in launchers.values():
        arguments[-1].copy_to_device(problem.arguments[-1])
        launch()
        problem.check(arguments[-1].copy_to_host())
    return launchers


def checked_host_run(name: str, problem: Problem) -> Callable[[], None]:
    arguments = [*problem.arguments[:-1], problem.arguments[-1].copy()]
    function = getattr(parallel, name)
    function(*arguments)
    problem.check(arguments[-1])
    return lambda: function(*arguments)


def measure(name: str, problem: Problem, rounds: int) -> dict[str, float]:
    times = interleave(checked_launchers(name, problem), rounds)
    if len(times) > 1:
        times["twin"] = min(times[index] for index in twins.INDEX_TYPES)
    # By itself, since each runtime's idle threads spin for a while and slow the other.
    return times | interleave({"njit": checked_host_run(name, problem)}, rounds // 2 + 1)
