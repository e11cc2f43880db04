"""Finds where the lanes of a warp pass data through shared memory with no barrier between."""

from __future__ import annotations

from numba_spirv.analysis.accesses import Access, Accesses, reaching
from numba_spirv.analysis.ownership import Ownership
from numba_spirv.ir import collectives
from numba_spirv.ir.memrefs import Space
from numba_spirv.ir.snapshot import Node


def _orders_lanes(node: Node) -> bool:
    return node.name in ("gpu.barrier", "func.call") and (
        collectives.is_barrier(node.op) or collectives.is_warp_barrier(node.op)
    )


def exchanging_accesses(accesses: Accesses) -> list[Access]:
    """The reads of what another lane may just have written, and the accesses round them."""
    graph, ownership = accesses.graph, Ownership(accesses.pointers.unit.facts.linear_block)
    shared = [access for access in accesses.of.values() if Space.SHARED in access.spaces]
    writes = [access for access in shared if access.writes]
    recent = reaching(graph, [write.node for write in writes], _orders_lanes)
    # A load of what a compare-and-swap then checks is only its first guess.
    swapped = {write.pointer for write in writes if write.node.name == "llvm.cmpxchg"}
    found: dict[Node, Access] = {}
    for read in shared:
        bits = recent[read.node] if read.reads and read.node not in found else 0
        earlier = (x for position, x in enumerate(writes if bits else ()) if bits >> position & 1)
        alone = ownership.sole_thread(read.node.block) if bits else None
        if any(
            write.arrays & read.arrays
            and not (write.is_atomic and (read.is_atomic or read.pointer in swapped))
            and not ownership.lanes_apart(write.pointer, read.pointer)
            and (alone is None or alone is not ownership.sole_thread(write.node.block))
            for write in earlier
        ):
            related = (x for x in shared if x.arrays & read.arrays)
            found |= {x.node: x for x in related if accesses.in_one_phase(x, read)}
    return list(found.values())
