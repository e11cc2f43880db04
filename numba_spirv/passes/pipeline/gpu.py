"""The stages that shorten a GPU's machine code, and those that avoid its compiler's faults."""

from __future__ import annotations

from numba_spirv.backend.workarounds.igc_address_cycles import hide_address_cycles
from numba_spirv.backend.workarounds.single_latch import merge_latches
from numba_spirv.ir.unit import Mode, Unit
from numba_spirv.passes.gpu.coarsen_threads import coarsen_threads
from numba_spirv.passes.gpu.convert_in_32_bits import convert_in_32_bits
from numba_spirv.passes.gpu.define_builtins import define_builtins
from numba_spirv.passes.gpu.expand_positions import expand_positions
from numba_spirv.passes.gpu.expand_roundings import expand_roundings
from numba_spirv.passes.gpu.fix_block_shape import fix_block_shape
from numba_spirv.passes.gpu.merge_narrow_accesses import merge_narrow_accesses
from numba_spirv.passes.gpu.name_warps import name_warps
from numba_spirv.passes.gpu.narrow_fences import narrow_fences
from numba_spirv.passes.gpu.share_addresses import share_addresses
from numba_spirv.passes.gpu.sink_increments import sink_increments
from numba_spirv.passes.gpu.skip_idle_swaps import skip_idle_swaps
from numba_spirv.passes.gpu.unroll_counted_loops import unroll_counted_loops
from numba_spirv.passes.gpu.unroll_loops_of_two import unroll_loops_of_two
from numba_spirv.passes.gpu.unroll_short_loops import unroll_short_loops
from numba_spirv.passes.gpu.use_shuffle_xor import use_shuffle_xor
from numba_spirv.passes.pipeline.steps import (
    CANONICALIZE,
    Pass,
    when,
)


def _for_our_launcher(unit: Unit) -> bool:
    return unit.private_abi and unit.mode is not Mode.GENERIC


#: This stage sees memrefs, and the code of one thread with CUDA's barriers.
TUNE_FLAT = when(
    _for_our_launcher,
    Pass("fix-block-shape", fix_block_shape),
    Pass("unroll-short-loops", unroll_short_loops),
    Pass("expand-roundings", expand_roundings, lambda unit: not unit.lacks_float64),
)

#: This stage sees pointers, and barriers that all threads reach.
TUNE_LOWERED = (
    Pass("narrow-fences", narrow_fences),
    *when(
        _for_our_launcher,
        Pass("name-warps", name_warps),
        Pass("coarsen-threads", coarsen_threads),
        Pass("unroll-counted-loops", unroll_counted_loops),
        Pass("merge-narrow-accesses", merge_narrow_accesses),
        Pass("convert-in-32-bits", convert_in_32_bits),
        Pass("skip-idle-swaps", skip_idle_swaps),
    ),
    Pass("share-addresses", share_addresses),
)

#: It canonicalises, which would undo other workarounds.
UNROLL_LATE = (Pass("unroll-loops-of-two", unroll_loops_of_two),)

WORKAROUNDS = (
    Pass("hide-address-cycles", hide_address_cycles),
    Pass("merge-latches", merge_latches),
)

#: These rely on how our own launcher starts a kernel.
TUNE_LAUNCHED = when(
    lambda unit: unit.private_abi,
    Pass("expand-positions", expand_positions),
    Pass("use-shuffle-xor", use_shuffle_xor),
    CANONICALIZE,
    Pass("sink-increments", sink_increments),
    Pass("define-builtins", define_builtins, lambda unit: unit.target.is_host),
)
