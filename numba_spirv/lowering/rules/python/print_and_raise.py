"""`raise` and `print`. Kernels write numbers to the report buffer, and the host makes the text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from mlir import ir
from numba.core import types

from numba_spirv.abi import REPORT_HEADER_WORDS, REPORT_PRINT_WORDS, Message, Slot
from numba_spirv.ir import markers, memrefs
from numba_spirv.ir.core import I32, I64
from numba_spirv.language.scalars import STRING
from numba_spirv.language.threads import Dim3Type
from numba_spirv.lowering.context import LoweringContext
from numba_spirv.lowering.rules.gpu import threads
from numba_spirv.lowering.rules.python import strings
from numba_spirv.lowering.rules.scalars.conversions import is_signed
from numba_spirv.lowering.values import Typed, Unsupported


def _word(ctx: LoweringContext, number: Typed) -> tuple[Slot, ir.Value] | None:
    numba_type = number.type.dtype if isinstance(number.type, types.EnumMember) else number.type
    if isinstance(numba_type, types.Float):
        # Narrow floats keep their width, so that printing one needs no float64.
        slot, real = (
            (Slot.FLOAT, numba_type)
            if numba_type == types.float64
            else (Slot.SINGLE, types.float32)
        )
        value = ctx.cast(number.value, numba_type, real)
        return slot, ctx.resize(ctx.bitcast(value, I64 if slot is Slot.FLOAT else I32), I64)
    if isinstance(numba_type, types.Boolean):
        return Slot.BOOL, ctx.resize(number.value, I64)
    if isinstance(numba_type, types.Integer):
        signed = is_signed(numba_type)
        return Slot.SIGNED if signed else Slot.UNSIGNED, ctx.resize(number.value, I64, signed)
    return None


def raise_exception(ctx: LoweringContext, exception: Any, arguments: Sequence[Any]) -> None:
    """An argument is a constant, or a `Typed` that is only known at run time."""
    described, words = [], []
    for argument in arguments:
        if not isinstance(argument, Typed):
            described.append(argument)
        elif (word := _word(ctx, argument)) is not None:
            described.append(word[0])
            words.append(word)
        else:
            start = len(words)
            template = _template(ctx, argument, words, "{}")
            described.append(Message(template, tuple(slot for slot, _ in words[start:])))
    ctx.raise_error(exception, described, [value for _, value in words])


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _template(
    ctx: LoweringContext, item: Typed, words: list[tuple[Slot, ir.Value]], real: str
) -> str:
    """The format string that shows `item`, in which `real` is the field for a float."""
    value, numba_type = item
    if isinstance(value, str):
        return _escaped(value)
    if isinstance(numba_type, STRING):
        return "".join(
            _escaped(x) if isinstance(x, str) else _template(ctx, Typed(*x), words, "{}")
            for x in strings.pieces(value)
        )
    if numba_type == types.none:
        return "None"
    if isinstance(numba_type, types.Optional):
        return _template(ctx, ctx.present(item), words, real)
    if isinstance(numba_type, Dim3Type):
        value = tuple(threads.coordinate(ctx, item, axis).value for axis in "xyz")
        numba_type = types.UniTuple(types.int32, 3)
    if isinstance(numba_type, types.BaseTuple):
        parts = [_template(ctx, part, words, real) for part in map(Typed, value, numba_type)]
        return f"({', '.join(parts)}{',' * (len(parts) == 1)})"
    if isinstance(numba_type, types.Complex):
        halves = (Typed(half, numba_type.underlying_float) for half in value)
        fields = real, "{:+" + real.strip("{:")
        return "({}{}j)".format(*(_template(ctx, x, words, f) for x, f in zip(halves, fields)))
    word = _word(ctx, item)
    if word is None:
        raise Unsupported(
            f"a kernel cannot print or raise {numba_type}, only numbers, strings and tuples of them"
        )
    words.append(word)
    return real if word[0] in (Slot.FLOAT, Slot.SINGLE) else "{}"


def print_values(ctx: LoweringContext, items: Sequence[Typed], keywords: Mapping[Any, Any]) -> None:
    words: list[tuple[Slot, ir.Value]] = []
    sep, end = _escaped(keywords.get("sep", " ")), _escaped(keywords.get("end", "\n"))
    # Floats look as they do in numba.cuda, which uses printf's %f.
    template = sep.join([_template(ctx, item, words, "{:f}") for item in items]) + end
    site = ctx.module_lowering.add_print(Message(template, tuple(slot for slot, _ in words)))
    record = [ctx.const(site), *(word for _, word in words)]
    report = markers.report_buffer(ctx)
    cursor = memrefs.view(ctx, report, I32, shift=4)
    # Once the buffer is full the cursor rests, so that it cannot wrap around.
    with ctx.when(ctx.cmp("ule", memrefs.load(ctx, cursor), REPORT_PRINT_WORDS)):
        reserved = memrefs.atomic(ctx, "addi", ctx.const(len(record), I32), cursor)
        start = ctx.resize(reserved, I64, signed=False)
        fits = ctx.cmp("sle", start, REPORT_PRINT_WORDS - len(record))
        with ctx.when(ctx.cmp("sle", start, REPORT_PRINT_WORDS)):
            first = ctx.add(start, REPORT_HEADER_WORDS)
            memrefs.store(ctx, ctx.select(fits, record[0], 0), report, [first])
            with ctx.when(fits):
                for index, word in enumerate(record[1:], 1):
                    memrefs.store(ctx, word, report, [ctx.add(first, index)])
