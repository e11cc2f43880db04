"""The passes from the `memref` stage to SPIR-V: their names, their order, and when each runs."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from numba_spirv.backend import emit, to_llvm
from numba_spirv.backend.broadcast_conditions import broadcast_conditions
from numba_spirv.backend.legalize_floats import legalize_floats
from numba_spirv.backend.lower_accesses import lower_accesses
from numba_spirv.backend.math_to_opencl import math_to_opencl
from numba_spirv.backend.workarounds.cpu_fneg import avoid_negations
from numba_spirv.backend.workarounds.cpu_loop_exits import hide_uniform_exits
from numba_spirv.backend.workarounds.cpu_loop_vectorizer import pin_scalar_loops
from numba_spirv.backend.workarounds.cpu_private_arrays import protect_local_arrays
from numba_spirv.backend.workarounds.cpu_shifted_bound import hide_shifted_bounds
from numba_spirv.backend.workarounds.cpu_vectorizer import decline_vectorizer
from numba_spirv.backend.workarounds.igc_address_cycles import hide_address_cycles
from numba_spirv.backend.workarounds.llvm_zext import mask_extensions
from numba_spirv.backend.workarounds.single_latch import merge_latches
from numba_spirv.ir import core, tiles
from numba_spirv.ir.unit import Unit
from numba_spirv.passes import tracing
from numba_spirv.passes.barriers.lower import lower_barriers, prevent_barrier_merging
from numba_spirv.passes.collectives.expand import decide_presence, expand_collectives
from numba_spirv.passes.cpu.fold_blocks import fold_blocks
from numba_spirv.passes.cpu.interchange_loops import interchange_loops
from numba_spirv.passes.cpu.loop_over_threads import loop_over_threads
from numba_spirv.passes.cpu.narrow_floats import narrow_floats
from numba_spirv.passes.cpu.number_threads import number_threads
from numba_spirv.passes.cpu.outline_serial_blocks import outline_serial_blocks
from numba_spirv.passes.cpu.privatize_shared_memory import privatize_shared_memory
from numba_spirv.passes.cpu.reuse_loads import reuse_loads
from numba_spirv.passes.cpu.sink_stores import sink_stores
from numba_spirv.passes.cpu.split_at_barriers import split_at_barriers
from numba_spirv.passes.fix_irreducible import fix_irreducible
from numba_spirv.passes.flatten_memrefs import flatten_memrefs
from numba_spirv.passes.fold_overlap_checks import fold_overlap_checks
from numba_spirv.passes.gpu.expand_positions import expand_positions
from numba_spirv.passes.gpu.hoist_products import hoist_products
from numba_spirv.passes.gpu.narrow_fences import narrow_fences
from numba_spirv.passes.gpu.narrow_parameters import narrow_parameters
from numba_spirv.passes.gpu.share_addresses import share_addresses
from numba_spirv.passes.gpu.sink_increments import sink_increments
from numba_spirv.passes.gpu.use_shuffle_xor import use_shuffle_xor
from numba_spirv.passes.gpu.wrap_by_minimum import wrap_by_minimum
from numba_spirv.passes.grid_barriers.cut import cut_at_grid_barriers
from numba_spirv.passes.inline import inline_calls
from numba_spirv.passes.integers.keep_quotients_exact import keep_quotients_exact
from numba_spirv.passes.integers.simplify import simplify_integers
from numba_spirv.passes.integers.split_offsets import split_offsets
from numba_spirv.passes.keep_warps_in_step import keep_warps_in_step
from numba_spirv.passes.lower_raise import lower_raises
from numba_spirv.passes.merge_rotated_loops import merge_rotated_loops
from numba_spirv.passes.remap_thread_ids import (
    flatten_blocks,
    lay_out_warps,
    offset_ids_for_split_launch,
)
from numba_spirv.passes.renew_local_arrays import renew_local_arrays
from numba_spirv.passes.sanitize.instrument import instrument
from numba_spirv.passes.simplify_cfg import canonicalize, prune_block_arguments
from numba_spirv.passes.tiles.define_dpas import define_dpas
from numba_spirv.passes.tiles.lower import lower_tiles
from numba_spirv.passes.tiles.whole_warps import check_whole_warps
from numba_spirv.passes.trap_dynamic_shared import trap_dynamic_shared
from numba_spirv.targets import GENERIC


class Pass(NamedTuple):
    name: str
    run: Callable[[Unit], None]
    applies: Callable[[Unit], bool] = lambda unit: True


def _upstream(name: str) -> Pass:
    return Pass(name, lambda unit: core.run_passes(unit.module, name))


def _for_gpu(unit: Unit) -> bool:
    return unit.target.is_gpu


def _is_sanitized(unit: Unit) -> bool:
    return any(kernel.sanitize for kernel in unit.kernels)


def _on_cpu(unit: Unit) -> bool:
    return unit.runs_as_vectors


def _has_tiles(unit: Unit) -> bool:
    return tiles.are_used(unit.module)


def _launched_on_gpu(unit: Unit) -> bool:
    """By our launcher, and on no CPU: neither as a stand-in, nor as a `generic` binary."""
    is_named = unit.target.name != GENERIC.name
    return unit.target.is_gpu and is_named and unit.private_abi and not unit.runs_as_vectors


def _folds_blocks(unit: Unit) -> bool:
    return unit.facts.threads_per_item > 1


def _for_any_driver(unit: Unit) -> bool:
    """Such a binary may go to the CPU's driver with one work-item for each thread."""
    return unit.target.name == GENERIC.name and not unit.runs_as_vectors


def _may_meet_vectorizer(unit: Unit) -> bool:
    return _for_any_driver(unit) and not all(x.declines_vectorizer for x in unit.kernels)


_CANONICALIZE = Pass("canonicalize", canonicalize)
_FIX_IRREDUCIBLE = Pass("fix-irreducible", fix_irreducible)
_PRUNE = Pass("prune-block-arguments", prune_block_arguments)

# Views are not canonicalised: MLIR would refuse constant ones that NumPy allows.
TO_FLAT = (
    Pass("expand-collectives", expand_collectives),
    Pass("inline", inline_calls),
    Pass("trap-dynamic-shared", trap_dynamic_shared, lambda unit: unit.facts.no_shared_bytes),
    Pass("lower-raise", lower_raises),
    _PRUNE,
    _upstream("mem2reg"),
    Pass("renew-local-arrays", renew_local_arrays),
    Pass("lay-out-warps", lay_out_warps),
    Pass("offset-ids", offset_ids_for_split_launch, lambda unit: unit.facts.in_pieces),
    Pass("prevent-barrier-merging", prevent_barrier_merging),
    Pass("flatten-memrefs", flatten_memrefs),
    Pass("fold-overlap-checks", fold_overlap_checks),
    _PRUNE,
    _CANONICALIZE,
    Pass("check-whole-warps", check_whole_warps, _has_tiles),
    _CANONICALIZE._replace(applies=_has_tiles),
    Pass("lower-tiles", lower_tiles, _has_tiles),
    Pass("define-dpas", define_dpas, lambda unit: unit.target.is_host and _has_tiles(unit)),
    _CANONICALIZE._replace(applies=_has_tiles),
    Pass("keep-quotients-exact", keep_quotients_exact, lambda unit: unit.drops_float64),
    _CANONICALIZE._replace(applies=lambda unit: unit.drops_float64),
    Pass("simplify-integers", simplify_integers),
    _CANONICALIZE,
    _upstream("symbol-dce"),
)
TO_LLVM = (
    Pass("split-offsets", split_offsets, _for_gpu),
    Pass("lower-accesses", lower_accesses),
    Pass("decide-presence", decide_presence),
    _CANONICALIZE,
    Pass("sanitize", instrument, _is_sanitized),
    _CANONICALIZE._replace(applies=_is_sanitized),
    Pass("cut-at-grid-barriers", cut_at_grid_barriers),
    _CANONICALIZE._replace(applies=lambda unit: any(x.grid_state for x in unit.kernels)),
    _FIX_IRREDUCIBLE,
    Pass("merge-rotated-loops", merge_rotated_loops),
    Pass("keep-warps-in-step", keep_warps_in_step, _for_gpu),
    Pass("flatten-blocks", flatten_blocks, _for_gpu),
    Pass("lower-barriers", lower_barriers),
    Pass("narrow-fences", narrow_fences, _for_gpu),
    Pass("hoist-products", hoist_products, _for_gpu),
    Pass("share-addresses", share_addresses, _for_gpu),
    Pass("wrap-by-minimum", wrap_by_minimum, _for_gpu),
    Pass("narrow-floats", narrow_floats, lambda unit: _on_cpu(unit) and not unit.drops_float64),
    Pass("legalize-floats", legalize_floats),
    Pass("math-to-opencl", math_to_opencl),
    _upstream("symbol-dce"),
    _FIX_IRREDUCIBLE._replace(applies=_folds_blocks),
    Pass("fold-blocks", fold_blocks, _folds_blocks),
    Pass("inline", inline_calls, _folds_blocks),
    _upstream("mem2reg")._replace(applies=_folds_blocks),
    Pass("decline-vectorizer", decline_vectorizer, _for_any_driver),
    Pass("avoid-negations", avoid_negations, _for_any_driver),
    Pass("protect-local-arrays", protect_local_arrays, _may_meet_vectorizer),
    Pass("hide-uniform-exits", hide_uniform_exits, _may_meet_vectorizer),
    Pass("hide-shifted-bounds", hide_shifted_bounds, _for_any_driver),
    Pass("hide-address-cycles", hide_address_cycles, _for_gpu),
    Pass("merge-latches", merge_latches, lambda unit: unit.target.is_gpu or not _on_cpu(unit)),
    # From here to `privatize-shared-memory`, one work-item comes to run many threads.
    _FIX_IRREDUCIBLE._replace(applies=_on_cpu),
    Pass("reuse-loads", reuse_loads, _on_cpu),
    Pass("sink-stores", sink_stores, _on_cpu),
    Pass("number-threads", number_threads, _on_cpu),
    Pass("interchange-loops", interchange_loops, _on_cpu),
    Pass("outline-serial-blocks", outline_serial_blocks, _on_cpu),
    _CANONICALIZE._replace(applies=_on_cpu),
    Pass("split-at-barriers", split_at_barriers, _on_cpu),
    Pass("loop-over-threads", loop_over_threads, _on_cpu),
    Pass("privatize-shared-memory", privatize_shared_memory, _on_cpu),
    _upstream("symbol-dce")._replace(applies=_on_cpu),
    _CANONICALIZE._replace(applies=_on_cpu),
    Pass("pin-scalar-loops", pin_scalar_loops, _on_cpu),
    Pass("expand-positions", expand_positions, _launched_on_gpu),
    Pass("use-shuffle-xor", use_shuffle_xor, _launched_on_gpu),
    _CANONICALIZE._replace(applies=_launched_on_gpu),
    Pass("sink-increments", sink_increments, _launched_on_gpu),
    Pass("broadcast-conditions", broadcast_conditions),
    Pass("mask-extensions", mask_extensions),
    Pass("drop-unused-arguments", to_llvm.drop_unused_arguments, lambda unit: unit.private_abi),
    # Last, since other passes look parameters up by their meaning.
    Pass("narrow-parameters", narrow_parameters, lambda unit: _for_gpu(unit) and unit.private_abi),
)

#: The file name extension of each stage.
EXTENSIONS = {"typed": "txt", "memref": "mlir", "flat": "mlir", "llvm": "ll", "spirv": "spv"}


def named_passes() -> dict[str, Pass]:
    """A pass that runs several times has the condition of its first run."""
    passes: dict[str, Pass] = {}
    for step in (*TO_FLAT, *TO_LLVM):
        passes.setdefault(step.name, step)
    return passes


def run(unit: Unit, passes: Sequence[Pass], observe: tracing.Observer | None = None) -> None:
    for step in passes:
        if step.applies(unit):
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
