"""The stages that every mode runs. They give a kernel CUDA's meaning, and make it legal SPIR-V."""

from __future__ import annotations

from numba_spirv.backend import to_llvm
from numba_spirv.backend.broadcast_conditions import broadcast_conditions
from numba_spirv.backend.legalize_floats import legalize_floats
from numba_spirv.backend.lower_accesses import lower_accesses
from numba_spirv.backend.math_to_opencl import math_to_opencl
from numba_spirv.backend.widen_atomics import widen_atomics
from numba_spirv.backend.workarounds.cpu_generic_phis import hide_generic_phis
from numba_spirv.backend.workarounds.igc_alignment import hide_alignment
from numba_spirv.backend.workarounds.igc_booleans import select_booleans
from numba_spirv.backend.workarounds.igc_floats import mirror_comparisons, sign_roundings
from numba_spirv.backend.workarounds.igc_local_arrays import start_lifetimes
from numba_spirv.backend.workarounds.igc_loop_tests import disguise_loop_tests
from numba_spirv.backend.workarounds.igc_negations import wrap_negations
from numba_spirv.backend.workarounds.igc_wide_flags import hide_wide_flags
from numba_spirv.backend.workarounds.llvm_null_pointers import replace_null_pointers
from numba_spirv.backend.workarounds.llvm_pointer_selects import select_addresses
from numba_spirv.backend.workarounds.llvm_zext import mask_extensions
from numba_spirv.ir import tiles
from numba_spirv.ir.unit import Mode, Unit
from numba_spirv.passes.barriers.inline_waits import inline_waits
from numba_spirv.passes.barriers.lower import lower_barriers, prevent_barrier_merging
from numba_spirv.passes.collectives.expand import decide_presence, expand_collectives
from numba_spirv.passes.cpu.bound_launch import bound_launch
from numba_spirv.passes.cpu.pool_private_memory import pool_private_memory
from numba_spirv.passes.flatten_memrefs import flatten_memrefs
from numba_spirv.passes.float64.compute_in_pairs import compute_in_pairs
from numba_spirv.passes.float64.keep_products_rounded import keep_products_rounded
from numba_spirv.passes.float64.narrow_floats import narrow_floats
from numba_spirv.passes.float64.replace_whole_floats import replace_whole_floats
from numba_spirv.passes.fold_overlap_checks import fold_overlap_checks
from numba_spirv.passes.grid_barriers.cut import cut_at_grid_barriers
from numba_spirv.passes.integers.simplify import simplify_integers
from numba_spirv.passes.keep_warps_in_step import keep_warps_in_step
from numba_spirv.passes.lower_raise import lower_raises
from numba_spirv.passes.merge_rotated_loops import merge_rotated_loops
from numba_spirv.passes.pipeline.steps import (
    CANONICALIZE,
    FIX_IRREDUCIBLE,
    INLINE,
    MEM2REG,
    PRUNE,
    SYMBOL_DCE,
    Pass,
    when,
)
from numba_spirv.passes.regions.fold_blocks import fold_blocks
from numba_spirv.passes.remap_thread_ids import (
    flatten_blocks,
    lay_out_warps,
    offset_ids_for_split_launch,
)
from numba_spirv.passes.renew_local_arrays import renew_local_arrays
from numba_spirv.passes.report_by_printf import report_by_printf
from numba_spirv.passes.sanitize.instrument import instrument
from numba_spirv.passes.tiles.define_dpas import define_dpas
from numba_spirv.passes.tiles.lower import lower_tiles
from numba_spirv.passes.tiles.whole_warps import check_whole_warps
from numba_spirv.passes.trap_dynamic_shared import trap_dynamic_shared
from numba_spirv.passes.zero_unwritten_arrays import zero_unwritten_arrays


def _emulate_float64(unit: Unit) -> None:
    # Its library computes tables on import, for which most devices have no use.
    from numba_spirv.backend.float64.emulate import emulate_float64

    emulate_float64(unit)


# Only flat IR is canonicalised: MLIR would refuse constant views that NumPy allows.
INLINE_CALLS = (
    Pass("expand-collectives", expand_collectives),
    INLINE,
    Pass("trap-dynamic-shared", trap_dynamic_shared, lambda unit: unit.facts.no_shared_bytes),
    Pass("report-by-printf", report_by_printf, lambda unit: unit.declared_abi),
    Pass("lower-raise", lower_raises),
    PRUNE,
    MEM2REG,
)

FLATTEN = (
    Pass("renew-local-arrays", renew_local_arrays),
    Pass("lay-out-warps", lay_out_warps),
    Pass("offset-ids", offset_ids_for_split_launch, lambda unit: unit.facts.in_pieces),
    Pass("prevent-barrier-merging", prevent_barrier_merging),
    Pass("flatten-memrefs", flatten_memrefs),
    Pass("fold-overlap-checks", fold_overlap_checks),
    PRUNE,
    CANONICALIZE,
    *when(
        lambda unit: tiles.are_used(unit.module),
        Pass("check-whole-warps", check_whole_warps),
        CANONICALIZE,
        Pass("lower-tiles", lower_tiles),
        Pass("define-dpas", define_dpas, lambda unit: unit.target.is_host),
        CANONICALIZE,
    ),
    *when(
        lambda unit: unit.lacks_float64,
        Pass("replace-whole-floats", replace_whole_floats),
        CANONICALIZE,
    ),
)

CHEAPEN_FLOAT64 = (
    Pass("narrow-floats", narrow_floats),
    *when(
        lambda unit: unit.approximates_float64,
        Pass("compute-in-pairs", compute_in_pairs),
        CANONICALIZE,
    ),
)

SIMPLIFY = (
    *CHEAPEN_FLOAT64,
    Pass("simplify-integers", simplify_integers),
    CANONICALIZE,
    SYMBOL_DCE,
)

LOWER_MEMORY = (
    Pass("lower-accesses", lower_accesses),
    Pass("decide-presence", decide_presence),
    CANONICALIZE,
    Pass("bound-launch", bound_launch, lambda unit: unit.mode is Mode.CPU),
    *when(
        lambda unit: any(kernel.sanitize for kernel in unit.kernels),
        Pass("sanitize", instrument),
        CANONICALIZE,
    ),
    Pass("zero-unwritten-arrays", zero_unwritten_arrays),
)

SYNCHRONIZE = (
    Pass("inline-waits", inline_waits),
    Pass("cut-at-grid-barriers", cut_at_grid_barriers),
    *when(lambda unit: any(kernel.grid_state for kernel in unit.kernels), CANONICALIZE),
    FIX_IRREDUCIBLE,
    Pass("keep-warps-in-step", keep_warps_in_step),
    Pass("merge-rotated-loops", merge_rotated_loops),
    Pass("flatten-blocks", flatten_blocks, lambda unit: unit.mode is not Mode.CPU),
    Pass("lower-barriers", lower_barriers),
    FIX_IRREDUCIBLE,
)

LEGALIZE = (
    Pass("widen-atomics", widen_atomics),
    Pass("keep-products-rounded", keep_products_rounded, lambda unit: unit.approximates_float64),
    Pass("emulate-float64", _emulate_float64, lambda unit: unit.emulates_float64),
    Pass("legalize-floats", legalize_floats),
    Pass("math-to-opencl", math_to_opencl),
    SYMBOL_DCE,
    *when(
        lambda unit: unit.facts.threads_per_item > 1,
        FIX_IRREDUCIBLE,
        Pass("fold-blocks", fold_blocks),
        INLINE,
        MEM2REG,
    ),
)

FINISH = (
    Pass("pool-private-memory", pool_private_memory, lambda unit: unit.runs_as_vectors),
    # MLIR's canonicalisation would undo these.
    *when(
        lambda unit: unit.mode in (Mode.GPU, Mode.GENERIC),
        Pass("disguise-loop-tests", disguise_loop_tests),
        Pass("start-lifetimes", start_lifetimes),
        Pass("hide-alignment", hide_alignment),
        Pass("wrap-negations", wrap_negations),
        Pass("hide-wide-flags", hide_wide_flags, lambda unit: unit.target.has_native_int64),
        Pass("select-booleans", select_booleans),
        Pass("mirror-comparisons", mirror_comparisons),
        Pass("sign-roundings", sign_roundings),
    ),
    Pass("broadcast-conditions", broadcast_conditions),
    Pass("mask-extensions", mask_extensions),
    Pass("hide-generic-phis", hide_generic_phis, lambda unit: unit.mode is not Mode.GPU),
    Pass("select-addresses", select_addresses, lambda unit: unit.runs_as_vectors),
    Pass("replace-null-pointers", replace_null_pointers),
    *when(
        lambda unit: unit.private_abi and not unit.declared_abi,
        Pass("drop-unused-arguments", to_llvm.drop_unused_arguments),
    ),
)
