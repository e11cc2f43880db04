"""What a kernel tells about its signatures and its compiled code."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, TextIO

from numba_spirv.cache.staleness import WatchedFunction
from numba_spirv.dispatch.overload import Overload
from numba_spirv.dispatch.signatures import argument_types
from numba_spirv.frontend.function import ArgumentTypes

_MLIR_STAGES = ("memref", "flat")


class InspectableFunction(WatchedFunction):
    """The queries of a kernel. Given no signature, each returns a dict by argument types."""

    overloads: dict[ArgumentTypes, Overload]
    #: Whether the kernel has exactly one signature, and takes no others.
    specialized: bool

    def compile(self, sig: Any) -> Overload:
        raise NotImplementedError

    @property
    def signatures(self) -> list[ArgumentTypes]:
        return list(self.overloads)

    def _query(self, signature: Any, read: Callable[[Overload], Any]) -> Any:
        if signature is not None:
            return read(self.compile(signature))
        return {argtypes: read(overload) for argtypes, overload in list(self.overloads.items())}

    def inspect_mlir(self, signature: Any = None, stage: str = "memref") -> Any:
        """The kernel's MLIR before ("memref") or after ("flat") its views are flattened."""
        if stage not in _MLIR_STAGES:
            raise ValueError(f"stage must be one of {', '.join(_MLIR_STAGES)}, not {stage!r}")
        return self._query(signature, lambda overload: overload.shown().stage(stage))

    def inspect_llvm(self, signature: Any = None) -> Any:
        """The kernel's LLVM IR."""
        return self._query(signature, lambda overload: overload.shown().stage("llvm"))

    def inspect_spirv(self, signature: Any = None) -> Any:
        """The kernel's SPIR-V binary."""
        return self._query(signature, lambda overload: overload.shown().binary.spirv)

    def inspect_asm(self, signature: Any = None) -> Any:
        raise NotImplementedError(
            "PTX and SASS exist only for NVIDIA GPUs: use inspect_spirv() or inspect_llvm()"
        )

    inspect_sass = inspect_sass_cfg = inspect_asm

    def inspect_types(self, file: TextIO | None = None, signature: Any = None) -> None:
        """Print the source with Numba's typed IR, for each signature."""
        called = [] if self.overloads else self._typed
        wanted = [*self.overloads, *called] if signature is None else [argument_types(signature)]
        for argtypes in wanted:
            overload = self.overloads.get(argtypes)
            function = (overload.source if overload else self).typed(argtypes)
            print(self.py_func.__name__, function.signature.args, file=file or sys.stdout)
            print(function.annotate(), file=file or sys.stdout)

    def _property(self, signature: Any, name: str) -> Any:
        if signature is None and self.specialized:
            signature = self.declared[0]
        return self._query(signature, lambda overload: getattr(overload, name))

    def get_regs_per_thread(self, signature: Any = None) -> Any:
        """The registers that a hardware thread has. The driver does not tell how many are used."""
        return self._property(signature, "regs_per_thread")

    def get_shared_mem_per_block(self, signature: Any = None) -> Any:
        """The bytes of static shared memory."""
        return self._property(signature, "shared_mem_per_block")

    def get_local_mem_per_thread(self, signature: Any = None) -> Any:
        """The bytes of local arrays."""
        return self._property(signature, "local_mem_per_thread")

    def get_const_mem_size(self, signature: Any = None) -> Any:
        """The bytes of constant arrays."""
        return self._property(signature, "const_mem_size")

    def get_max_threads_per_block(self, signature: Any = None) -> Any:
        """The largest block that the current device runs this kernel with."""
        return self._property(signature, "max_threads_per_block")
