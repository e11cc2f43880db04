"""The GEMM of `examples/gemm.py`: its time, and the instructions for each `dpas` on GPUs.

python -m benchmarks.matrix [--ocloc PROGRAM]
"""

from __future__ import annotations

import argparse
import heapq
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from benchmarks import arc, kernel_times, kernels
from benchmarks.problems import PROBLEMS
from benchmarks.timing import interleave
from examples import gemm
from numba_spirv import spirv
from numba_spirv.compiler import compile_kernel
from numba_spirv.dispatch.arguments import facts_of, type_of
from numba_spirv.targets import TARGETS, Target

SIDES = (32, 48)
_JUMP = re.compile(r"(?P<predicate>\(\S*f\d\S*\))?\s*(\(W\))?\s*(goto|jmpi|while)\S*\s")


class InnerLoop(NamedTuple):
    instructions: int
    dpas: int
    spills: bool


def _checked(launch: Any, arguments: list[Any], expected: np.ndarray) -> Callable[[], None]:
    def run() -> None:
        launch(*arguments)
        spirv.synchronize()

    run()
    np.testing.assert_allclose(arguments[-1].copy_to_host(), expected, 1e-4)
    return run


def times(shrink: int, rounds: int) -> dict[str, float]:
    """Seconds, all for the matrices of the `matmul` workload."""
    problem = PROBLEMS["matmul"](shrink)
    a, b, out = problem.arguments
    shared = kernels.matmul[problem.grid, problem.block]
    actions = {"matmul": _checked(shared, kernel_times.on_device(problem), a @ b)}
    for side in SIDES:
        launch = gemm.make_gemm(side)[gemm.launch_shape(out, side)]
        for dtype in ("float32", "float16"):
            x, y = a.astype(dtype), b.astype(dtype)
            arguments = list(map(spirv.to_device, (x, y, out)))
            expected = x.astype(float) @ y.astype(float)
            actions[f"tiles of {side}, {dtype}"] = _checked(launch, arguments, expected)
    # NumPy by itself, since each runtime's idle threads spin for a while and slow the other.
    return interleave(actions, rounds) | interleave({"NumPy": lambda: a @ b}, rounds)


def _turn(listing: str) -> list[str]:
    """One turn of the loop round `dpas`, by the way with the fewest branches.

    The other ways are for tiles at an edge, and hold loops of their own.
    """
    lines: list[str] = []
    labels: dict[str, int] = {}
    for line in (text.split("//")[0].strip() for text in listing.splitlines()):
        if line.endswith(":"):
            labels[line[:-1]] = len(lines)
        elif line:
            lines.append(line)
    start = next(at for at, line in enumerate(lines) if "dpas" in line)
    pending, seen = [(0, 1, start + 1, (start,))], set()
    while True:
        branches, length, at, way = heapq.heappop(pending)
        if at == start:
            return [lines[x] for x in way]
        if at in seen or at >= len(lines):
            continue
        seen.add(at)
        following = [at + 1]
        if jump := _JUMP.match(lines[at]):
            # Lanes go to the last label of a `goto`. The first is where others may be waiting.
            following = [labels[re.findall(r"\bL\d+\b", lines[at])[-1]], at + 1]
            following = following[: 2 if jump["predicate"] else 1]
        for place in following:
            heapq.heappush(pending, (branches + len(following) - 1, length + 1, place, (*way, at)))


def inner_loop(ocloc: str, target: Target) -> InnerLoop:
    halves, out = np.zeros((520, 520), np.float16), np.zeros((520, 520), np.float32)
    arguments, launch = (halves, halves, out), gemm.gemm[gemm.launch_shape(out, gemm.SIDE)]
    argtypes = tuple(map(type_of, arguments))
    facts = facts_of(arguments, argtypes, launch, prechecked=True)
    binary = compile_kernel(gemm.gemm, argtypes, target, facts).spirv
    listing, notes = arc.disassemble(ocloc, target, binary, arc.options_for("matmul", target)[0])
    turn = _turn(listing)
    # On some products the compiler adds a `dpas` that only serves as a delay, and has no result.
    count = sum("dpas" in line and " null" not in line for line in turn)
    return InnerLoop(len(turn), count, "spill_size" in notes)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.matrix", description=__doc__)
    parser.add_argument("--rounds", type=int, default=101, help="timed runs of each kernel")
    parser.add_argument("--shrink", type=int, default=1, choices=(1, 2, 4, 8), help="use less data")
    parser.add_argument("--ocloc", default="ocloc", help="Intel's GPU compiler, a current one")
    options = parser.parse_args()
    seconds = times(options.shrink, options.rounds)
    print(f"Device: {spirv.get_current_device().describe()}\n")
    print("| Product | ms | / matmul | / NumPy |\n|---|---|---|---|")
    for name, taken in seconds.items():
        ratios = (f"{taken / seconds[other]:.2f}" for other in ("matmul", "NumPy"))
        print(f"| {name} | {taken * 1e3:.2f} | {' | '.join(ratios)} |")
    if (version := arc.version_of(options.ocloc)) is None:
        print("\nInstructions need an ocloc that knows Arc B: name one with --ocloc")
        return
    print(f"\nThe inner loop for float16 tiles of {gemm.SIDE}, from ocloc {version}\n")
    print("| Target | Instructions | dpas | For each | Spills |\n|---|---|---|---|---|")
    for target in (x for x in TARGETS.values() if x.matrix_sub_group_size):
        count, dpas, spills = inner_loop(options.ocloc, target)
        print(f"| {target.name} | {count} | {dpas} | {count / dpas:.0f} | {spills} |")


if __name__ == "__main__":
    main()
