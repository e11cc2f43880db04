"""Finds out where each local array is used, and which can be interleaved between threads.

An interleaved array holds element 0 of all threads, then element 1, and so on. An index on which
the threads agree then makes one vector access.
"""

from __future__ import annotations

from dataclasses import dataclass

from numba_spirv.graphs import reachable
from numba_spirv.ir import core, llvm
from numba_spirv.ir.snapshot import PHI, Graph, Node

_CARRIERS = (PHI, "arith.select")
_DERIVING = (*_CARRIERS, "llvm.getelementptr", "llvm.addrspacecast")


@dataclass
class PrivateArray:
    variable: Node
    #: The values that may point into it.
    pointers: set[Node]
    #: The nodes that take one of them.
    users: set[Node]
    interleaved: bool = False

    @property
    def element_bytes(self) -> int:
        return core.byte_size(llvm.layout_of(self.variable.op)[1])

    @property
    def nbytes(self) -> int:
        return llvm.bytes_in(self.variable.op)

    @property
    def thread_stride(self) -> int:
        """The bytes from one thread's first element to the next thread's."""
        return (
            self.element_bytes if self.interleaved else self.nbytes + -self.nbytes % llvm.ALIGNMENT
        )


def _keeps_to_elements(array: PrivateArray, user: Node) -> bool:
    if user.name == "llvm.getelementptr":
        moved = user.op.attributes["elem_type"].value
    elif user.name == "llvm.load":
        moved = user.value.type
    elif user.name == "llvm.store" and user.operands[0] not in array.pointers:
        moved = user.operands[0].value.type
    else:
        return user.name in _CARRIERS
    is_scalar = not llvm.is_pointer(moved) and core.element_of(moved) == moved
    return is_scalar and core.byte_size(moved) == array.element_bytes


def private_arrays(graph: Graph) -> list[PrivateArray]:
    variables = [node for node in graph.nodes if node.name == "llvm.alloca"]
    users = graph.users() if variables else []
    arrays = []
    for variable in variables:
        pointers = reachable(
            [variable], lambda x: (y for y in users[x.index] if y.name in _DERIVING)
        )
        array = PrivateArray(variable, pointers, {y for x in pointers for y in users[x.index]})
        array.interleaved = all(_keeps_to_elements(array, user) for user in array.users)
        arrays.append(array)
    # All that one pointer may point to must have the same layout.
    while True:
        sizes = {
            x: array.element_bytes for array in arrays if array.interleaved for x in array.pointers
        }
        mixed = [array for array in arrays if array.interleaved and _is_mixed(array, sizes)]
        if not mixed:
            return arrays
        for array in mixed:
            array.interleaved = False


def _is_mixed(array: PrivateArray, sizes: dict[Node, int]) -> bool:
    choices = (x.operands[x.name != PHI :] for x in array.pointers if x.name in _CARRIERS)
    sources = (source for chosen in choices for source in chosen if source.name != "llvm.mlir.zero")
    return any(sizes.get(source) != array.element_bytes for source in sources)
