"""An import hook that answers some names with modules that have other names."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType


class AliasFinder:
    """`aliases` gives for each name a module, or `module:attribute` for one that it makes."""

    def __init__(self, aliases: Mapping[str, str]) -> None:
        self._aliases = aliases

    def find_spec(
        self, name: str, search: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self._aliases else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        source, _, attribute = self._aliases[module.__name__].partition(":")
        found = importlib.import_module(source)
        # The import system hands out whatever is in sys.modules when this returns.
        sys.modules[module.__name__] = getattr(found, attribute) if attribute else found
