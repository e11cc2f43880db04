"""Unrolls in full the short loops whose copies our later passes can improve.

Those are trees and scans, whose tests then have constant bounds, and loops over a few elements of
an array, which then share an address. The driver unrolls the others itself.
"""

from __future__ import annotations

from numba_spirv.ir import collectives
from numba_spirv.ir.op_sets import MEMREF_ACCESSES
from numba_spirv.ir.unit import Unit
from numba_spirv.passes.unroll_loops import Candidate, unroll_loops

_LARGEST = 1600


def _pays(found: Candidate) -> bool:
    nodes = [node for block in found.loop.blocks for node in block.nodes]
    if found.size > _LARGEST or any(collectives.is_warp_operation(x.op) for x in nodes):
        return False
    return any(x.name in MEMREF_ACCESSES or collectives.is_barrier(x.op) for x in nodes)


def unroll_short_loops(unit: Unit) -> None:
    unroll_loops(unit, _pays)
