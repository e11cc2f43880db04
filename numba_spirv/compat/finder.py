"""The import hook that serves the module tree under one of its names."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from numba_spirv.compat.cuda import namespace

#: Loaded from Numba as they are: CUDA's constants, and Numba's tests and their helpers.
_STOCK = ("cudadrv.enums", "testing", "tests")
#: By this variable, the suite runner names another folder than Numba's that holds those modules.
TESTS_VARIABLE = "_NUMBA_SPIRV_TESTS"


class TreeFinder:
    """Finds the module called `root`, and those below it."""

    def __init__(self, root: str) -> None:
        self.root = root

    def _path_of(self, name: str) -> str | None:
        if name == self.root:
            return ""
        return name[len(self.root) + 1 :] if name.startswith(f"{self.root}.") else None

    def find_spec(
        self, name: str, search: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        path = self._path_of(name)
        if path is None:
            return None
        if namespace.has_module(path) and name != namespace.PUBLIC:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        if path in _STOCK and self.root == "numba.cuda":
            root = os.environ.get(TESTS_VARIABLE) or Path(sys.modules["numba"].__path__[0], "cuda")
            folder = Path(root, *path.split(".")[:-1])
            return PathFinder.find_spec(name, [str(folder)])
        if path in _STOCK and is_served("numba.cuda"):
            # `from numba.cuda import testing` asks by the name that our module has.
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        # The import system hands out whatever is in sys.modules when this returns.
        path = self._path_of(module.__name__) or ""
        if path in _STOCK:
            sys.modules[module.__name__] = importlib.import_module(f"numba.cuda.{path}")
        else:
            sys.modules[module.__name__] = namespace.module_at(path)


def is_served(root: str) -> bool:
    return any(isinstance(finder, TreeFinder) and finder.root == root for finder in sys.meta_path)


def serve(root: str) -> None:
    """Make `root` and its submodules import from the tree."""
    if not is_served(root):
        sys.meta_path.insert(0, TreeFinder(root))
