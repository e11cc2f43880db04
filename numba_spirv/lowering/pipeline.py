"""The passes from the `memref` stage to SPIR-V, in order."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from numba_spirv.lowering import core, emit
from numba_spirv.lowering.passes import (
    accesses,
    aliasing,
    barriers,
    builtins,
    cleanup,
    cpu_hints,
    detours,
    displacements,
    exits,
    flat,
    float_types,
    inlining,
    latches,
    local_arrays,
    loop_exits,
    negations,
    positions,
    simplify,
    to_llvm,
    versioning,
)
from numba_spirv.lowering.passes.unit import Unit

#: A function of ours, or a pipeline of upstream passes.
Pass = Callable[[Unit], None] | str

# Views are not canonicalised: MLIR would refuse constant ones that NumPy allows.
_TO_FLAT: tuple[Pass, ...] = (
    inlining.inline_calls,
    exits.gather_raises,
    cleanup.prune_block_arguments,
    "mem2reg",
    positions.lay_out_warps,
    positions.place_pieces,
    barriers.keep_apart,
    flat.flatten,
    aliasing.separate_allocations,
    cleanup.prune_block_arguments,
    cleanup.tidy,
    simplify.simplify_integers,
    cleanup.tidy,
    "symbol-dce",
)
_TO_LLVM: tuple[Pass, ...] = (
    displacements.separate_displacements,
    accesses.lower_accesses,
    cleanup.tidy,
    versioning.version_loops,
    barriers.lower_barriers,
    float_types.remove_float_types,
    builtins.call_builtins,
    cpu_hints.add_hints,
    "symbol-dce",
    negations.avoid_negations,
    local_arrays.protect_local_arrays,
    loop_exits.hide_uniform_exits,
    detours.avoid_compiler_faults,
    latches.merge_latches,
    to_llvm.drop_unused_arguments,
)

#: The file name extension of each stage.
EXTENSIONS = {"typed": "txt", "memref": "mlir", "flat": "mlir", "llvm": "ll", "spirv": "spv"}


def _run(unit: Unit, passes: tuple[Pass, ...]) -> None:
    for step in passes:
        if isinstance(step, str):
            core.run_passes(unit.module, step)
        else:
            step(unit)


def stages(unit: Unit) -> Iterator[tuple[str, Callable[[], str | bytes]]]:
    """Runs the passes. After each stage, yields its name and a function that reads it."""
    yield "memref", lambda: str(unit.module)
    _run(unit, _TO_FLAT)
    yield "flat", lambda: str(unit.module)
    _run(unit, _TO_LLVM)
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
