"""The tables of lowering rules. A rule takes values and returns a value."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from numba.core import types

_F = TypeVar("_F", bound=Callable[..., Any])

#: Matches a value of any type.
ANY = types.Type

_rules: dict[Any, list[tuple[tuple[Any, ...], Callable[..., Any]]]] = {}


def rule(keys: Any, *patterns: Any) -> Callable[[_F], _F]:
    """Register `function(ctx, sig, *values)` for calls to a key, or to each of a list of keys.

    A key is a Python function or `(class, method name)`. A pattern is a class of Numba types, or
    a tuple of them; a final `...` admits any further arguments. The first rule that matches
    wins, and gets its arguments converted to the types of `sig`.
    """

    def register(function: _F) -> _F:
        for key in keys if isinstance(keys, list) else [keys]:
            _rules.setdefault(key, []).append((patterns, function))
        return function

    return register


def attribute(owner: Any, name: str | None = None) -> Callable[[_F], _F]:
    """Register `function(ctx, owner, name)`, which takes a `Typed`. No name means any."""
    return rule(("getattr", name), owner)


def conversion(source: Any, target: Any) -> Callable[[_F], _F]:
    """Register `function(ctx, value, source, target)`."""
    return rule("convert", source, target)


def find_rule(key: Any, argtypes: Sequence[types.Type]) -> Callable[..., Any] | None:
    for patterns, function in _rules.get(key, ()):
        open_ended = patterns[-1:] == (...,)
        fixed = patterns[:-1] if open_ended else patterns
        if len(argtypes) == len(fixed) or (open_ended and len(argtypes) > len(fixed)):
            if all(map(isinstance, argtypes, fixed)):
                return function
    return None
