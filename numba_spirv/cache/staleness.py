"""What each function's names stood for when the compiler first met it.

A function is typed once, and keeps the globals that it had then. After one of them has changed,
a fingerprint no longer describes what this process compiles, so the cache must stay out of it.
The same goes for a function that was typed, or may have been, while nobody looked.
"""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from types import FunctionType
from typing import Any

from numba.core import types
from numba.core.compiler_lock import global_compiler_lock

from numba_spirv.cache.fingerprint import DependencyFingerprint, DeviceCodeFingerprint
from numba_spirv.cache.user_overloads import overloads
from numba_spirv.cache.versioned_code import is_versioned_function
from numba_spirv.frontend.bytecode import with_nested
from numba_spirv.frontend.function import DeviceFunction
from numba_spirv.frontend.pipeline import TypedFunction

_first_seen: weakref.WeakKeyDictionary[FunctionType, dict[Any, int]] = weakref.WeakKeyDictionary()
_UNKNOWN: dict[Any, int] = {None: 0}


def is_current(fingerprint: DependencyFingerprint) -> bool:
    """Whether each function is as the first fingerprint found it, which may be this one."""
    current = True
    for function, tokens in fingerprint.functions.items():
        unwatched = function in fingerprint.typed and not is_versioned_function(function)
        first = _first_seen.setdefault(function, dict(_UNKNOWN) if unwatched else {})
        now: dict[Any, int] = {None: hash(tuple(tokens))}
        named = {n for code in with_nested(function.__code__) for n in code.co_names}
        for (module, name), value in fingerprint.attributes.items():
            if name in named:
                now[id(module), name] = hash(tuple(value))
        for slot, state in now.items():
            current &= first.setdefault(slot, state) == state
    return current


class WatchedFunction(DeviceFunction):
    """A function whose typing is noted, cached or not, since kernels share their callees."""

    #: Whether a fingerprint already covers the functions that are being typed.
    _covered = False
    #: Whether any kernel is cached. Until then, only device code is looked at.
    thorough = False

    def typed(self, argtypes: Sequence[types.Type], *args: Any, **kwargs: Any) -> TypedFunction:
        with global_compiler_lock:
            if WatchedFunction._covered or tuple(argtypes) in self._typed:
                return super().typed(argtypes, *args, **kwargs)
            self._note(tuple(argtypes))
            try:
                WatchedFunction._covered = True
                return super().typed(argtypes, *args, **kwargs)
            finally:
                WatchedFunction._covered = False

    def _note(self, argtypes: tuple[types.Type, ...]) -> None:
        if WatchedFunction.thorough:
            is_current(DependencyFingerprint(self, argtypes))
            return
        is_current(fingerprint := DeviceCodeFingerprint(self, argtypes))
        if not fingerprint.is_complete:
            # An overload may call any other.
            for function in overloads.functions():
                if isinstance(function, FunctionType):
                    _first_seen.setdefault(function, dict(_UNKNOWN))
