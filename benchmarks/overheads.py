"""What a launch, the import and a first call from the disk cache cost, each beside its baseline.

Each figure is the least of several interleaved samples, since noise only ever adds time.
"""

from __future__ import annotations

import ctypes
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import twins
from benchmarks.timing import seconds
from numba_spirv import spirv

Pair = dict[str, float]

_THREADS = 64
_LAUNCHES = 1000
_LAUNCH_ROUNDS = 30
_PROCESS_ROUNDS = 3

_IMPORT = """
import time
start = time.thread_time()
import numba
middle = time.thread_time()
from numba_spirv import spirv
print(time.thread_time() - start, middle - start)
"""


class Workload:
    """`out = scalars[0] * arrays[0] + scalars[1] * arrays[1] + ...`, which uses every argument."""

    def __init__(self, arrays: int, scalars: int) -> None:
        self.arrays = [f"a{i}" for i in range(arrays - 1)]
        self.scalars = [f"s{i}" for i in range(scalars)]
        self.value = " + ".join(
            f"{self.scalars[i % scalars]} * {self.arrays[i % len(self.arrays)]}[i]"
            for i in range(max(scalars, len(self.arrays)))
        )
        self.host: dict[str, Any] = {name: np.float32(2) for name in self.scalars}
        self.host |= {name: np.arange(_THREADS, dtype=np.float32) for name in self.arrays}
        self.out: Any = spirv.device_array(_THREADS, np.float32)
        self.inputs = [spirv.to_device(self.host[name]) for name in self.arrays]

    def ours(self, cache: bool = False, waits: bool = False) -> Callable[[int], None]:
        """A function that launches the kernel some number of times. The first launch builds it."""
        names = ", ".join(["out", *self.arrays, *self.scalars])
        scope: dict[str, Any] = {"spirv": spirv}
        body = f"i = spirv.grid(1)\n    if i < out.size:\n        out[i] = {self.value}"
        exec(f"def kernel({names}):\n    {body}", scope)
        kernel = spirv.jit(scope["kernel"], cache=cache)
        arguments = (self.out, *self.inputs, *(self.host[name] for name in self.scalars))

        def launch(count: int) -> None:
            for _ in range(count):
                kernel[1, _THREADS](*arguments)
            spirv.synchronize()

        def launch_and_wait(count: int) -> None:
            for _ in range(count):
                kernel[1, _THREADS](*arguments)
                spirv.synchronize()

        return launch_and_wait if waits else launch

    def move_to_dpnp(self) -> None:
        import dpnp

        self.out = dpnp.empty(_THREADS, dtype=np.float32)
        self.inputs = [dpnp.asarray(self.host[name]) for name in self.arrays]

    def twin(self) -> Callable[[int], None]:
        """The same for OpenCL C under plain dpctl, with arguments that are converted once."""
        parameters = [f"global float *{name}" for name in ["out", *self.arrays]]
        parameters += [*(f"float {name}" for name in self.scalars), "long n"]
        body = f"long i = get_global_id(0); if (i < n) out[i] = {self.value};"
        source = f"kernel void twin({', '.join(parameters)}) {{ {body} }}"
        queue = spirv.default_stream().sycl_queue
        arguments = [twins.usm_memory(queue, array) for array in (self.out, *self.inputs)]
        arguments += [*(ctypes.c_float(2) for _ in self.scalars), ctypes.c_int64(_THREADS)]
        threads, built = [_THREADS], []

        def launch(count: int) -> None:
            if not built:
                built.append(twins.build(queue, "twin", source))
            kernel = built[0]
            for _ in range(count):
                queue.submit_async(kernel, arguments, threads, threads)
            queue.wait()

        return launch

    def check(self) -> None:
        expected = eval(self.value, self.host | {"i": slice(None)})
        np.testing.assert_allclose(spirv.as_cuda_array(self.out).copy_to_host(), expected)


def launch_times(arrays: int, scalars: int) -> Pair:
    workloads = {"ours": Workload(arrays, scalars), "baseline": Workload(arrays, scalars)}
    launchers = {"ours": workloads["ours"].ours(), "baseline": workloads["baseline"].twin()}
    return _least_times(workloads, launchers)


def dpnp_launch_times(waits: bool) -> Pair:
    """The baseline is the same launch with our own arrays."""
    workloads = {"ours": Workload(3, 1), "baseline": Workload(3, 1)}
    workloads["ours"].move_to_dpnp()
    return _least_times(workloads, {name: x.ours(waits=waits) for name, x in workloads.items()})


def _least_times(
    workloads: dict[str, Workload], launchers: dict[str, Callable[[int], None]]
) -> Pair:
    least = dict.fromkeys(launchers, float("inf"))
    for _ in range(_LAUNCH_ROUNDS):
        for name, launch in launchers.items():
            start = time.perf_counter()
            launch(_LAUNCHES)
            least[name] = min(least[name], (time.perf_counter() - start) / _LAUNCHES)
    for workload in workloads.values():
        workload.check()
    return least


def first_call(way: str) -> None:
    """Print the seconds from a kernel's source to its first result. It needs a new process."""
    workload = Workload(3, 1)
    if way == "ours":
        print(seconds(lambda: workload.ours(cache=True)(1)))
    else:
        launch = workload.twin()
        print(seconds(lambda: launch(1)))
    workload.check()


def _run(source: str, **variables: str) -> list[float]:
    done = subprocess.run(
        [sys.executable, "-c", source],
        cwd=Path(__file__).parent.parent,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        check=True,
    )
    return [float(word) for word in done.stdout.split()]


def import_times() -> Pair:
    """CPU seconds. Ours includes Numba's import, which is the baseline."""
    samples = [_run(_IMPORT) for _ in range(_PROCESS_ROUNDS)]
    baseline = min(numba for _, numba in samples)
    return {"ours": baseline + min(both - numba for both, numba in samples), "baseline": baseline}


def cache_hit_times() -> Pair:
    with tempfile.TemporaryDirectory() as folder:

        def sample(way: str) -> float:
            source = f"from benchmarks.overheads import first_call; first_call({way!r})"
            return _run(source, NUMBA_CACHE_DIR=folder)[0]

        sample("ours")
        samples = [(sample("ours"), sample("baseline")) for _ in range(_PROCESS_ROUNDS)]
    return dict(zip(("ours", "baseline"), map(min, zip(*samples))))


def measure() -> dict[str, Pair]:
    """For each measure, the seconds of "ours" and of its "baseline"."""
    times = {
        "launch, 4 arguments": launch_times(3, 1),
        "launch, 26 arguments": launch_times(20, 6),
        "import, with that of Numba": import_times(),
        "first call from the disk cache": cache_hit_times(),
    }
    if importlib.util.find_spec("dpnp"):
        times["dpnp's arrays in a launch, against ours"] = dpnp_launch_times(waits=False)
        times["the same, with a wait after each"] = dpnp_launch_times(waits=True)
    return times


if __name__ == "__main__":
    for name, pair in measure().items():
        ours, baseline = pair["ours"], pair["baseline"]
        print(f"{name}: {ours:.3g} s against {baseline:.3g} s, {ours / baseline:.2f}x")
