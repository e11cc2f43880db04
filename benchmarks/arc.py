"""Counts the instructions that Intel's GPU compiler makes for Arc A and Arc B. Nothing is run."""

from __future__ import annotations

import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import kernels, twins
from benchmarks.problems import Problem
from numba_spirv.compiler import compile_kernel
from numba_spirv.dispatch.arguments import facts_of, type_of
from numba_spirv.targets import TARGETS, Target

PRODUCTS = {"dg2": TARGETS["xe-hpg"], "bmg": TARGETS["xe2"]}
_MEMORY_MESSAGE = re.compile(r"\bsend\.(ugm|slm|tgm)")


class Code(NamedTuple):
    instructions: int
    in_loops: int
    #: Loads, stores, atomics and fences.
    messages: int
    #: The threads that each instruction serves.
    simd: int
    spills: bool


def version_of(ocloc: str) -> str | None:
    """None if there is no such program, or it is too old to know Arc B."""
    if (
        not shutil.which(ocloc)
        or subprocess.run([ocloc, "ids", "bmg"], capture_output=True).returncode
    ):
        return None
    return subprocess.check_output([ocloc, "--version"], text=True).strip()


def binary_for(name: str, problem: Problem, target: Target) -> bytes:
    """The variant that this launch would get on `target`."""
    kernel = getattr(kernels, name)
    argtypes = tuple(map(type_of, problem.arguments))
    facts = facts_of(
        problem.arguments, argtypes, kernel[problem.grid, problem.block], prechecked=True
    )
    return compile_kernel(kernel, argtypes, target, facts).spirv


def disassemble(ocloc: str, target: Target, program: bytes | str, options: str) -> tuple[str, str]:
    """The listing of SPIR-V or OpenCL C, and the compiler's notes on the kernel."""
    with tempfile.TemporaryDirectory() as name:
        folder, is_source = Path(name), isinstance(program, str)
        (folder / "input").write_bytes(program.encode() if isinstance(program, str) else program)
        language = [] if is_source else ["-spirv_input"]
        for words in (
            ["compile", *language, "-file", "input", "-options", options, "-output_no_suffix"],
            ["disasm", "-file", "input.bin", "-dump", "parts"],
        ):
            command = [ocloc, *words, "-device", str(target.ocloc_device)]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
        (listing,) = (x for x in folder.glob("parts/.text.*.asm") if "Symbol_Table" not in x.name)
        return listing.read_text(), (folder / "parts/.ze_info").read_text()


def count(listing: str, notes: str) -> Code:
    lines: list[str] = []
    labels: dict[str, int] = {}
    looped: set[int] = set()
    for line in (text.split("//")[0].strip() for text in listing.splitlines()):
        if line.endswith(":"):
            labels[line[:-1]] = len(lines)
        elif line and line not in ("illegal", "nop"):
            lines.append(line)
            # Only a label that is behind it is known yet.
            for label in labels.keys() & re.findall(r"\bL\d+\b", line):
                looped.update(range(labels[label], len(lines)))
    simd, *_ = re.findall(r"simd_size: +(\d+)", notes)
    messages = len(_MEMORY_MESSAGE.findall("\n".join(lines)))
    return Code(len(lines), len(looped), messages, int(simd), "spill_size" in notes)


def options_for(name: str, target: Target) -> tuple[str, str]:
    """Ours, as a launch would pass them, and the twin's, which then rounds as freely as we do."""
    ours = "-cl-intel-greater-than-4GB-buffer-required" * (target.max_allocation > 2**32)
    fast = getattr(kernels, name).targetoptions.get("fastmath")
    return ours, f"{ours} -cl-std=CL3.0 {'-cl-fast-relaxed-math' if fast else ''}"


def measure(name: str, problem: Problem, ocloc: str) -> dict[str, dict[str, dict[str, int]]]:
    """By product, our counts and those of the twin's shorter form."""
    uses_float64 = problem.arguments[-1].dtype == np.float64
    results = {}
    for product, target in PRODUCTS.items():
        if uses_float64 and not target.fp64:
            continue
        ours, theirs = options_for(name, target)
        code = count(*disassemble(ocloc, target, binary_for(name, problem, target), ours))
        sources = (twins.source_of(name, index) for index in twins.INDEX_TYPES)
        forms = [count(*disassemble(ocloc, target, source, theirs)) for source in sources]
        results[product] = {"ours": code._asdict(), "twin": min(forms)._asdict()}
    return results
