"""numba.cuda's means of extension.

Packages register LLVM code for their types as they are imported, whether or not a kernel uses
them. It goes into registries that nothing reads, so only a kernel that needs it is refused.
"""

from __future__ import annotations

from typing import NamedTuple

from numba.core import extending, imputils, types
from numba.core.typing import templates

from numba_spirv.language.vectors import CONSTRUCTORS, VectorConstructor

intrinsic = extending.intrinsic(target="cuda")

lowering_registry = imputils.Registry("cudaimpl")
lower = lowering_registry.lower
lower_attr = lowering_registry.lower_getattr
lower_constant = lowering_registry.lower_constant

typing_registry = templates.Registry()
register = typing_registry.register
register_attr = typing_registry.register_attr
register_global = typing_registry.register_global


class VectorType(NamedTuple):
    """Describes a vector type, for programs that generate a kernel for each."""

    name: str
    base_type: types.Type
    num_elements: int
    user_facing_object: VectorConstructor


vector_types = {
    name: VectorType(name, constructor.vector.element, constructor.vector.count, constructor)
    for name, constructor in CONSTRUCTORS.items()
    if name == f"{constructor.vector.element}x{constructor.vector.count}"
}
