"""Counts the instructions that Intel's GPU compiler makes for an Arc A770. Nothing is run."""

from __future__ import annotations

import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks import kernels, twins
from benchmarks.problems import Problem
from numba_spirv.compiler import compile_kernel
from numba_spirv.dispatch.arguments import facts_of, type_of
from numba_spirv.targets import TARGETS, Target

ARC = TARGETS["xe-hpg"]


class Code(NamedTuple):
    instructions: int
    #: The threads that each instruction serves.
    simd: int
    spills: bool


def is_available() -> bool:
    return all(map(shutil.which, ("ocloc", "iga64")))


def binary_for(name: str, problem: Problem, target: Target) -> bytes:
    """The variant that this launch would get on `target`."""
    kernel = getattr(kernels, name)
    argtypes = tuple(map(type_of, problem.arguments))
    facts = facts_of(
        problem.arguments, argtypes, kernel[problem.grid, problem.block], prechecked=True
    )
    return compile_kernel(kernel, argtypes, target, facts).spirv


def compile_for_arc(program: bytes | str) -> Code:
    """`program` is SPIR-V or OpenCL C."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def run(*command: object) -> str:
            words = list(map(str, command))
            return subprocess.run(
                words, cwd=folder, check=True, capture_output=True, text=True
            ).stdout

        is_source = isinstance(program, str)
        (folder / "input").write_bytes(program.encode() if isinstance(program, str) else program)
        device = "-device", ARC.ocloc_device
        language = [] if is_source else ["-spirv_input"]
        log = run(
            "ocloc",
            "compile",
            *language,
            "-file",
            "input",
            *device,
            "-output_no_suffix",
            "-output",
            "out",
        )
        run(
            "ocloc",
            "disasm",
            "-file",
            next(folder.glob("out.bin"), "out"),
            *device,
            "-dump",
            "parts",
        )
        # Older versions of ocloc name the parts in the first way, and newer ones in the second.
        code, *_ = *folder.glob("parts/*KernelHeap.dat"), *folder.glob("parts/.text.*")
        listing = run("iga64", "-d", "-p=12p71", code)
    lines = [line.split("//")[0].strip() for line in listing.splitlines()]
    count = sum(1 for line in lines if line and line[-1] != ":" and line not in ("illegal", "nop"))
    # An instruction shows its lanes as (count|Mfirst). Those marked (W) belong to no thread.
    lanes = re.findall(r"\((\d+)\|M(\d+)\)", "\n".join(x for x in lines if not x.startswith("(W")))
    return Code(count, max(int(n) + int(first) for n, first in lanes), "spill" in log)


def measure(name: str, problem: Problem) -> dict[str, int]:
    ours = compile_for_arc(binary_for(name, problem, ARC))
    twin = min(compile_for_arc(twins.source_of(name, index)) for index in twins.INDEX_TYPES)
    return {
        f"{who}{suffix}": value
        for who, code in (("ours", ours), ("twin", twin))
        for suffix, value in zip(("", "_simd", "_spills"), code)
    }
