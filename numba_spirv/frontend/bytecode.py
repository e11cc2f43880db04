"""The names that a function's code reads, found without the slow `dis.get_instructions`."""

from __future__ import annotations

import dis
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple

_GLOBAL, _IMPORT = dis.opmap["LOAD_GLOBAL"], dis.opmap["IMPORT_NAME"]
# The body of a class reads globals this way.
_NAME = dis.opmap["LOAD_NAME"]


class Names(NamedTuple):
    """Each in the order of first use."""

    globals: list[str]
    imports: list[str]


def with_nested(code: CodeType) -> Iterator[CodeType]:
    """The code, and that of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from with_nested(constant)


def names_read(outer: CodeType) -> Names:
    loaded, imported = [], []
    for code in with_nested(outer):
        raw, high = code.co_code, 0
        for opcode, low in zip(raw[::2], raw[1::2]):
            if opcode == _GLOBAL:
                loaded.append(code.co_names[(high | low) >> 1])
            elif opcode == _NAME:
                loaded.append(code.co_names[high | low])
            elif opcode == _IMPORT:
                imported.append(code.co_names[high | low])
            high = (high | low) << 8 if opcode == dis.EXTENDED_ARG else 0
    return Names(list(dict.fromkeys(loaded)), imported)
