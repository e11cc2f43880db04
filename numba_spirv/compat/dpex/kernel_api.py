"""`numba_dpex.kernel_api`."""

from numba_spirv.compat.dpex.items import Group, Item, NdItem
from numba_spirv.compat.dpex.kernels import call_kernel
from numba_spirv.compat.dpex.memory import (
    AddressSpace,
    AtomicRef,
    LocalAccessor,
    MemoryOrder,
    MemoryScope,
    PrivateArray,
    atomic_fence,
    group_barrier,
)
from numba_spirv.compat.dpex.ranges import NdRange, Range

__all__ = [
    "AddressSpace", "AtomicRef", "Group", "Item", "LocalAccessor", "MemoryOrder", "MemoryScope",
    "NdItem", "NdRange", "PrivateArray", "Range", "atomic_fence", "call_kernel", "group_barrier",
]  # fmt: skip
__path__: list[str] = []
