"""numba.cuda's means of extension.

Packages register LLVM code for their types as they are imported, whether or not a kernel uses
them. It goes into registries that nothing reads, so only a kernel that needs it is refused.
"""

from __future__ import annotations

import functools
from typing import Any, NamedTuple, NoReturn

from numba.core import datamodel, extending, imputils, types
from numba.core.typing import templates

from numba_spirv.dtypes import parse_signature
from numba_spirv.language.builtin import Signature, TypingError, typer
from numba_spirv.language.vectors import CONSTRUCTORS, VectorConstructor

intrinsic = extending.intrinsic(target="cuda")

lowering_registry = imputils.Registry("cudaimpl")
lower = lowering_registry.lower
lower_attr = lowering_registry.lower_getattr
lower_constant = lowering_registry.lower_constant
register_model = functools.partial(datamodel.register, datamodel.DataModelManager())

typing_registry = templates.Registry()
register = typing_registry.register
register_attr = typing_registry.register_attr
register_global = typing_registry.register_global


class ExternFunction:
    """A function in PTX or CUDA C. It can be declared, but a kernel that calls it is refused."""

    def __init__(self, name: str, sig: Signature) -> None:
        self.name = self.__name__ = name
        self.sig = sig
        typer(self)(self.__call__)

    def __call__(self, *args: Any) -> NoReturn:
        raise TypingError(
            f"{self.name} is declared as PTX or CUDA C, which only NVIDIA GPUs run: "
            "write it in Python, with jit(device=True)"
        )


def declare_device(name: str, sig: Any, link: Any = None, **options: Any) -> ExternFunction:
    """Declare an external function, as packages do while they are imported."""
    args, return_type = parse_signature(sig)
    if return_type is None:
        raise TypeError(f"Return type missing from the signature of {name}")
    return ExternFunction(name, templates.signature(return_type, *args))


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
