"""In a kernel that spills, IGC 2.40 can drop the second iteration of a small loop of two.

This runs late, since our own passes make such loops too.
"""

from __future__ import annotations

from numba_spirv.ir.unit import Unit
from numba_spirv.passes.unroll_loops import unroll_in_full

#: The header of a loop of two may run a third time.
_MOST_HEADERS, _SMALL = 3, 240


def unroll_loops_of_two(unit: Unit) -> None:
    unroll_in_full(unit, lambda x: len(x.iterations) <= _MOST_HEADERS and x.size <= _SMALL)
