"""Runs a warp in step where its lanes pass data through shared memory with no barrier between.

A GPU runs a sub-group in step, but the driver may choose fewer than 32 lanes, and may move a load
above a store to another address. So such a kernel asks for 32, and those accesses become volatile.
"""

from __future__ import annotations

from numba_spirv.analysis.accesses import Accesses
from numba_spirv.analysis.exchanges import exchanging_accesses
from numba_spirv.analysis.pointers import Pointers
from numba_spirv.ir import core, llvm
from numba_spirv.ir.memrefs import Space
from numba_spirv.ir.snapshot import Graph
from numba_spirv.ir.unit import Unit


def keep_warps_in_step(unit: Unit) -> None:
    shared = llvm.pointer_type(Space.SHARED)
    for kernel in unit.kernels:
        values = [*core.entry_block(kernel.function).arguments]
        values += (
            x.results[0] for x in core.operations_named(kernel.function, "llvm.mlir.addressof")
        )
        if not any(value.type == shared for value in values):
            continue
        exchanging = exchanging_accesses(Accesses(Graph(kernel.function), Pointers(unit)))
        for access in exchanging:
            llvm.make_volatile(access.node.op)
        if exchanging and kernel.sub_group_size in unit.target.sub_group_sizes:
            kernel.uses_warps = True
