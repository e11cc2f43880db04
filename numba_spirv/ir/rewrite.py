"""What passes that rewrite operation by operation share: rule tables, and splitting of values."""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from mlir import ir

from numba_spirv.ir import cfg
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.unit import Unit

_Rule = TypeVar("_Rule", bound=Callable[..., Any])


class RuleTable(dict[str, _Rule]):
    """Rules by the name of the operation that they rewrite."""

    def rule(self, *names: str) -> Callable[[_Rule], _Rule]:
        """Register the decorated function for each of `names`."""

        def register(function: _Rule) -> _Rule:
            self.update(dict.fromkeys(names, function))
            return function

        return register


class Expander(Builder):
    """The builder that a rule is given."""

    def __init__(self, unit: Unit) -> None:
        super().__init__(unit.module)
        self.unit = unit

    @contextlib.contextmanager
    def branching(self, op: ir.Operation, needed: bool = True) -> Iterator[None]:
        """Make room for control flow in front of `op`."""
        if not needed:
            yield
            return
        block = op.block
        rest = cfg.split_before(op)
        self.at_end(block)
        yield
        self.jump(rest)
        self.before(op)


class ValueSplitter(Expander, ABC):
    """Replaces each value of certain types in one function by several values, its fields."""

    def __init__(self, unit: Unit) -> None:
        super().__init__(unit)
        #: Operations that stay until `erase_obsolete`, since later ones still use their results.
        self.obsolete: list[ir.Operation] = []
        #: Likewise, blocks with the number of their first arguments that have been replaced.
        self.obsolete_arguments: list[tuple[ir.Block, int]] = []

    @abstractmethod
    def splits(self, ir_type: ir.Type) -> bool:
        """Whether values of this type are replaced."""

    @abstractmethod
    def field_types(self, ir_type: ir.Type) -> list[ir.Type]:
        """The types that stand for `ir_type`, which is just itself if it is not split."""

    @abstractmethod
    def fields_of(self, value: ir.Value) -> Iterable[ir.Value]:
        """The fields of a value that has been split."""

    @abstractmethod
    def take_fields(self, value: ir.Value, source: Iterator[ir.Value]) -> None:
        """Let the next values of `source` be the fields of `value`."""

    def fields(self, values: Iterable[ir.Value]) -> list[ir.Value]:
        """`values`, with the fields of each split one in its place."""
        result: list[ir.Value] = []
        for value in values:
            result += self.fields_of(value) if self.splits(value.type) else [value]
        return result

    def types_of_fields(self, values: Iterable[ir.Value]) -> list[ir.Type]:
        return [ir_type for value in values for ir_type in self.field_types(value.type)]

    def bind(self, values: Iterable[ir.Value], fields: Iterable[ir.Value]) -> None:
        """Let `fields` stand for `values`."""
        source = iter(fields)
        for value in values:
            if self.splits(value.type):
                self.take_fields(value, source)
            else:
                value.replace_all_uses_with(next(source))

    def split_arguments(self, block: ir.Block, location: ir.Location) -> None:
        old = list(block.arguments)
        if any(self.splits(argument.type) for argument in old):
            new = [block.add_argument(ir_type, location) for ir_type in self.types_of_fields(old)]
            self.bind(old, new)
            self.obsolete_arguments.append((block, len(old)))

    def pass_fields(self, branch: ir.Operation) -> None:
        """Replace a branch by one that passes fields."""
        jumps = [(target, self.fields(values)) for target, values in cfg.jumps(branch)]
        cfg.redirect(self, branch, jumps)

    def erase_obsolete(self) -> None:
        for op in reversed(self.obsolete):
            op.erase()
        for block, count in self.obsolete_arguments:
            for index in reversed(range(count)):
                block.erase_argument(index)
