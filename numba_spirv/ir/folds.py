"""A reduction, scan or broadcast over a block or a warp, until `expand-collectives`.

It is a call of `markers.COLLECTIVE`. The threads' value may have several parts, and so has the
result. An exclusive scan also takes the parts of its identity, and a broadcast its thread.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from mlir import ir

from numba_spirv.ir import core, markers
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.collectives import Scope

#: The parts of one value.
Parts = list[ir.Value]


class Kind(Enum):
    REDUCE = "reduce"
    INCLUSIVE_SCAN = "inclusive_scan"
    EXCLUSIVE_SCAN = "exclusive_scan"
    BROADCAST = "broadcast"


class Fold(NamedTuple):
    scope: Scope
    kind: Kind
    #: The function that takes the parts of an earlier and of a later value, and joins them.
    combine: str = ""
    #: Whether `combine` has no effects, and its operands may change places.
    is_plain: bool = False

    def call(self, b: Builder, value: Parts, others: Sequence[ir.Value] = ()) -> Parts:
        types = [part.type for part in value]
        name = f"{markers.COLLECTIVE}.{self.scope.name.lower()}.{self.kind.value}"
        results = b.call_external(".".join([name, *map(str, types)]), [*value, *others], types)
        attributes = results[0].owner.attributes
        if self.combine:
            attributes["combine"] = ir.FlatSymbolRefAttr.get(self.combine)
        if self.is_plain:
            attributes["plain"] = ir.UnitAttr.get()
        return results

    @classmethod
    def of(cls, op: ir.Operation) -> Fold | None:
        callee, attributes = core.callee_of(op), op.attributes
        if not callee.startswith(f"{markers.COLLECTIVE}."):
            return None
        _, scope, kind, *_ = callee.removeprefix(markers.COLLECTIVE).split(".")
        combine = attributes["combine"].value if "combine" in attributes else ""
        return cls(Scope[scope.upper()], Kind(kind), combine, "plain" in attributes)
