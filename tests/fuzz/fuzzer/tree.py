"""A generated program, as a tree that the reducer can edit without changing any type."""

import textwrap
from typing import NamedTuple

import numpy as np

STATEMENT, BLOCK = "statement", "block"
SIGNED = (np.int8, np.int16, np.int32, np.int64)
INTEGERS = (*SIGNED, np.uint8, np.uint16, np.uint32, np.uint64)
FLOATS = (np.float32, np.float64)
SCALARS = (*INTEGERS, *FLOATS, np.bool_)


class View(NamedTuple):
    """The type of an array. A thread may write only to those that no other thread sees."""

    dtype: type
    ndim: int
    private: bool


class Pair(NamedTuple):
    """The type of a tuple."""

    first: type
    second: type


class Node(NamedTuple):
    """`kind` is STATEMENT, BLOCK or a type. `template` has a field for each part."""

    kind: object
    template: str
    parts: tuple = ()

    def __str__(self):
        parts = [str(part) for part in self.parts]
        if self.kind == BLOCK:
            return textwrap.indent("\n".join(parts) or "pass", self.template)
        return self.template.format(*parts)


def node(kind, template, *parts):
    return Node(kind, template, parts)


def statement(template, *parts):
    return Node(STATEMENT, template, parts)


def block(statements, indent="    "):
    return Node(BLOCK, indent, tuple(statements))


def type_name(kind):
    return "boolean" if kind is np.bool_ else kind.__name__


def cast(kind, value):
    return node(kind, type_name(kind) + "({})", value)


def literal(number):
    kind = np.float64 if isinstance(number, float) else np.int64
    return node(kind, f"({number})" if number < 0 else str(number))


def is_literal(value):
    """Python folds operations on these before Numba sees them, and with unbounded integers."""
    return not value.parts and value.template.lstrip("(-")[0].isdigit()
