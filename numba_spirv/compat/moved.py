"""Keeps the earlier paths of modules importable, since stored pickles and extensions name them."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

_MOVES = {
    # A pickle names the module that defines a class or function, not the one that exports it.
    "compat.devicearray": "compat.cuda.devicearray",
    "compat.driver": "compat.cuda.driver",
    "compat.extending": "compat.cuda.extending",
    "compat.nvidia": "compat.cuda.nvidia",
    "compat.toolkit": "compat.cuda.toolkit",
    "compat.tree": "compat.cuda.namespace",
    "dispatch.hints": "dispatch.transfer_hints",
    "language.dtypes": "dtypes",
    "library.core": "library.kernel_factory",
    "library.loops": "library.broadcast_launch",
    "mlir_files": "mlir_import",
    "mlir_files.client": "mlir_import.client",
    # The first guide for contributors imported these.
    "lowering.core": "ir.core",
    "lowering.opencl": "ir.opencl",
}
#: The present name of a module, by its earlier one.
MOVED = {f"numba_spirv.{old}": f"numba_spirv.{new}" for old, new in _MOVES.items()}


class _MovedFinder:
    """Answers an earlier name with the very module that has the present one."""

    def find_spec(
        self, name: str, search: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        # The import system hands out whatever is in sys.modules when this returns.
        sys.modules[module.__name__] = importlib.import_module(MOVED[module.__name__])


def serve_moved_modules() -> None:
    # First, or a moved package's files would be loaded a second time under its earlier name.
    sys.meta_path.insert(0, _MovedFinder())
