"""The typing context: stock Numba's, with our built-ins in front."""

from __future__ import annotations

import operator
from collections.abc import Hashable
from typing import Any

import numpy as np
from numba.core import types, typing
from numba.core.dispatcher import Dispatcher
from numba.core.errors import NumbaError
from numba.core.typing import cmathdecl, enumdecl, mathdecl, npydecl
from numba.np.ufunc.dufunc import DUFunc

from numba_spirv.frontend.callables import BuiltinFunction, BuiltinMethod
from numba_spirv.language.builtin import METHOD_TYPERS, TYPERS
from numba_spirv.language.dtypes import Vector, from_dtype
from numba_spirv.language.threads import Dim3Type, Register
from numba_spirv.language.vectors import COMPONENTS, VectorConstructor

# These have no typer of ours, but gain from BuiltinFunction's memory of resolved calls.
_FREQUENT = (operator.getitem, operator.setitem, bool, len)


class TypingContext(typing.BaseContext):
    """Types kernels and all that they call."""

    def load_additional_registries(self) -> None:
        for declarations in (cmathdecl, enumdecl, mathdecl, npydecl):
            self.install_registry(declarations.registry)

    def stock_type(self, function: Any) -> types.Type | None:
        """The type that Numba and its extensions give to `function`."""
        return self._lookup_global(function)

    def resolve_value_type(self, value: Any) -> types.Type:
        # DeviceFunction needs this context, so it cannot be imported with the module.
        from numba_spirv.frontend.function import DeviceFunction, device_twin

        if isinstance(value, Register | VectorConstructor | DeviceFunction):
            return value.numba_type
        if isinstance(value, Dispatcher):
            return device_twin(value).numba_type
        if isinstance(value, DUFunc):
            return device_twin(value._dispatcher).numba_type
        if (
            callable(value)
            and isinstance(value, Hashable)
            and (value in TYPERS or value in _FREQUENT)
        ):
            return BuiltinFunction(value)
        if isinstance(value, tuple):
            items = [self.resolve_value_type(item) for item in value]
            return types.BaseTuple.from_types(items, type(value))
        return self._numpy_type(value) or super().resolve_value_type(value)

    @staticmethod
    def _numpy_type(value: Any) -> types.Type | None:
        """Types NumPy's values ourselves, since Numba does not know every 16-bit float."""
        try:
            if isinstance(value, np.dtype):
                return types.DType(from_dtype(value))
            if isinstance(value, np.generic) and not isinstance(value, np.character):
                return from_dtype(value.dtype)
            if isinstance(value, type) and value.__name__ in ("float16", "bfloat16"):
                return types.NumberClass(from_dtype(np.dtype(value)))
            if type(value) is np.ndarray:
                fortran = value.flags.f_contiguous and not value.flags.c_contiguous
                layout = "F" if fortran else "C"
                return types.Array(from_dtype(value.dtype), value.ndim, layout, readonly=True)
        except (NotImplementedError, NumbaError):
            pass
        return None

    def resolve_getattr(self, owner: types.Type, name: str) -> types.Type | None:
        for receiver in type(owner).__mro__:
            if (receiver, name) in METHOD_TYPERS:
                return BuiltinMethod((receiver, name), owner)
        if isinstance(owner, Dim3Type):
            return types.int32 if name in ("x", "y", "z") else None
        if isinstance(owner, Vector) and name in tuple(COMPONENTS[: owner.count]):
            return owner.element
        if isinstance(owner, types.Optional):
            return self.resolve_getattr(owner.type, name)
        if isinstance(owner, types.Module):
            return self._module_attribute(owner, name)
        if isinstance(owner, types.Record) and name not in owner.fields:
            return None
        return super().resolve_getattr(owner, name)

    def _module_attribute(self, module: types.Module, name: str) -> types.Type | None:
        if not hasattr(module.pymod, name):
            return None
        # Literal, so that `settings.NDIM` serves wherever a global constant does.
        literal = types.maybe_literal(getattr(module.pymod, name))
        return literal or self.resolve_module_constants(module, name)
