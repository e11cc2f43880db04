"""Registers the "spirv" target with Numba."""

from __future__ import annotations

import contextlib
import gc
import sys
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from numba.core import imputils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.target_extension import CUDA, target_override, target_registry

from numba_spirv.frontend.context import TypingContext
from numba_spirv.frontend.shutdown import finish_compiling_at_exit
from numba_spirv.language.builtin import provide_typing_context

NAME = "spirv"
# Typing a callee nests inside typing its caller, at about twenty Python frames a level.
_RECURSION_LIMIT = 20_000


class SPIRV(CUDA):
    """A kind of CUDA target, so that `@overload(target="cuda")` applies to it."""


class TargetContext:
    """The little that Numba's typing asks of a target context. We never lower through it."""

    target = SPIRV
    # Lets functions return views. Lowering refuses what would allocate.
    enable_nrt = True

    def __init__(self) -> None:
        # Typing an @intrinsic registers its llvmlite code. It goes here, where nothing reads it.
        self._registries = {imputils.Registry(NAME): None}

    def refresh(self) -> None:
        """There is nothing to load."""


class Descriptor:
    """The target's two contexts."""

    target_context = TargetContext()

    @cached_property
    def typing_context(self) -> TypingContext:
        return TypingContext()


descriptor = Descriptor()
provide_typing_context(lambda: descriptor.typing_context)
target_registry[NAME] = SPIRV
finish_compiling_at_exit()


@contextlib.contextmanager
def compiling() -> Iterator[Any]:
    """Hold Numba's compiler lock, with our target as the current one. Yields the typing context."""
    with global_compiler_lock, target_override(NAME):
        limit, collecting = sys.getrecursionlimit(), gc.isenabled()
        sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
        # Nearly all that is made here lives to the end, and one full collection takes longer
        # than compiling a small kernel.
        gc.disable()
        try:
            yield descriptor.typing_context
        finally:
            sys.setrecursionlimit(limit)
            if collecting:
                gc.enable()
