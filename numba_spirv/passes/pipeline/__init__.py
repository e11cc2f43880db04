"""The stages from `memref` to SPIR-V: their order, and the modes in which each runs."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from numba_spirv.backend import emit, to_llvm
from numba_spirv.errors import CompileError
from numba_spirv.ir.unit import Mode, Unit
from numba_spirv.passes import tracing
from numba_spirv.passes.pipeline import common, cpu, gpu
from numba_spirv.passes.pipeline.steps import Pass, only

_GPU_CODE = Mode.GPU, Mode.CPU_AS_GPU, Mode.GENERIC

TO_FLAT = (*common.INLINE_CALLS, *common.FLATTEN, *common.SIMPLIFY)
TO_LLVM = (
    *only(cpu.TUNE_FLAT, Mode.CPU),
    *only(gpu.TUNE_FLAT, *_GPU_CODE),
    *common.LOWER_MEMORY,
    *common.SYNCHRONIZE,
    *only(gpu.TUNE_LOWERED, *_GPU_CODE),
    *common.LEGALIZE,
    *only(gpu.UNROLL_LATE, *_GPU_CODE),
    *only(cpu.WORKAROUNDS, Mode.GENERIC),
    *only(gpu.WORKAROUNDS, *_GPU_CODE),
    *only(gpu.TUNE_LAUNCHED, Mode.GPU, Mode.CPU_AS_GPU),
    *only(cpu.VECTORIZE, Mode.CPU, Mode.CPU_AS_GPU),
    *common.FINISH,
    *only(cpu.PACK, Mode.CPU),
)

#: The file name extension of each stage.
EXTENSIONS = {"typed": "txt", "memref": "mlir", "flat": "mlir", "llvm": "ll", "spirv": "spv"}


def named_passes() -> dict[str, Pass]:
    """A pass that runs several times has the condition of its first run."""
    passes: dict[str, Pass] = {}
    for step in (*TO_FLAT, *TO_LLVM):
        passes.setdefault(step.name, step)
    return passes


def skipped_passes() -> frozenset[str]:
    """The passes that `NUMBA_SPIRV_SKIP` names, for bisecting a wrong answer."""
    names = frozenset(os.environ.get("NUMBA_SPIRV_SKIP", "").replace(",", " ").split())
    if names and (unknown := names - named_passes().keys()):
        raise CompileError(
            f"NUMBA_SPIRV_SKIP names no pass called {', '.join(sorted(unknown))}: "
            f"choose from {', '.join(named_passes())}"
        )
    return names


def run(unit: Unit, passes: Sequence[Pass], observe: tracing.Observer | None = None) -> None:
    skipped = skipped_passes()
    for step in passes:
        if step.name not in skipped and step.applies(unit):
            step.run(unit)
            if observe is not None:
                observe(unit, step.name)


def stages(unit: Unit) -> Iterator[tuple[str, Callable[[], str | bytes]]]:
    """Runs the passes. After each stage, yields its name and a function that reads it."""
    yield "memref", lambda: str(unit.module)
    trace = tracing.tracer(unit)
    run(unit, TO_FLAT, trace)
    yield "flat", lambda: str(unit.module)
    run(unit, TO_LLVM, trace)
    text = to_llvm.translate(unit)
    yield "llvm", lambda: text
    binary = emit.emit_spirv(text)
    yield "spirv", lambda: binary


def dump_folder() -> Path | None:
    folder = os.environ.get("NUMBA_SPIRV_DUMP")
    return Path(folder) if folder else None


def dump(folder: Path, stem: str, stage: str, content: str | bytes) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    data = content.encode() if isinstance(content, str) else content
    (folder / f"{stem}.{stage}.{EXTENSIONS[stage]}").write_bytes(data)
