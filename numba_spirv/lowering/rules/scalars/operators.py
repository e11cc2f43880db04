"""The groups of Python operators that several kinds of value implement."""

from __future__ import annotations

import operator
from typing import Any

#: With the suffix of their MLIR predicate.
COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


def with_in_place(name: str) -> list[Any]:
    """An operator and its augmented form: `+` and `+=`."""
    return [getattr(operator, name), getattr(operator, f"i{name.rstrip('_')}")]
