"""The index spaces of a launch. As in SYCL, the last dimension varies fastest."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from dataclasses import dataclass

from numba_spirv.compat.dpex.exceptions import (
    UnmatchedNumberOfRangeDimsError,
    UnsupportedGroupWorkItemSizeError,
)


class Range(tuple[int, ...]):
    """The extents of 1, 2 or 3 dimensions."""

    def __new__(cls, dim0: int, dim1: int | None = None, dim2: int | None = None) -> Range:
        given = [dim0, *(extent for extent in (dim1, dim2) if extent is not None)]
        try:
            extents = list(map(operator.index, given))
        except TypeError:
            raise TypeError(f"the extents of a Range must be integers, not {given}") from None
        if min(extents) < 0:
            raise ValueError(f"the extents of a Range cannot be negative, as in {given}")
        return super().__new__(cls, extents)

    def __getnewargs__(self) -> tuple[int, ...]:
        return tuple(self)

    def get(self, index: int) -> int:
        return self[index]

    def size(self) -> int:
        return math.prod(self)

    ndim = property(len)
    # A dimension that is absent reads as -1.
    dim0 = property(lambda self: self[0])
    dim1 = property(lambda self: (*self, -1)[1])
    dim2 = property(lambda self: (*self, -1, -1)[2])


@dataclass(init=False)
class NdRange:
    """A global range, divided into work-groups of a local range."""

    global_range: Range
    local_range: Range

    def __init__(self, global_size: Iterable[int], local_size: Iterable[int]) -> None:
        self.global_range, self.local_range = whole, group = Range(*global_size), Range(*local_size)
        if len(whole) != len(group):
            raise UnmatchedNumberOfRangeDimsError(
                f"the global range {whole} and the local range {group} differ in their dimensions"
            )
        if not all(group) or any(map(operator.mod, whole, group)):
            raise UnsupportedGroupWorkItemSizeError(
                f"the local range {group} does not divide the global range {whole}"
            )

    def get_global_range(self) -> Range:
        return self.global_range

    def get_local_range(self) -> Range:
        return self.local_range
