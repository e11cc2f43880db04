"""Evaluates many expressions in one kernel, for each row of some columns."""

import cmath
import itertools
import math

import numpy as np

from numba_spirv import spirv

NAMES = {
    "np": np,
    "math": math,
    "cmath": cmath,
    "spirv": spirv,
    "fp16": spirv.fp16,
    "libdevice": spirv.libdevice,
}


def tabulate(dtypes, columns, **options):
    """`dtypes` maps each expression to the dtype that stores it. Returns their columns."""
    lines = [f"def table({', '.join(f'all_{name}' for name in columns)}, out):"]
    lines += ["i = spirv.grid(1)", *(f"{name} = all_{name}[i]" for name in columns)]
    lines += [f"out[{index}][i] = {text}" for index, text in enumerate(dtypes)]
    namespace = dict(NAMES)
    exec("\n    ".join(lines), namespace)
    rows = len(next(iter(columns.values())))
    out = tuple(np.zeros(rows, dtype) for dtype in dtypes.values())
    spirv.jit(**options)(namespace["table"])[rows, 1](*columns.values(), out)
    return dict(zip(dtypes, out))


def combinations(**values):
    """Columns that pair each value with each of the others."""
    rows = np.array(list(itertools.product(*(range(len(v)) for v in values.values()))))
    return {name: column[rows[:, axis]] for axis, (name, column) in enumerate(values.items())}


def differences(got, expected, columns, rtol=0.0, atol=0.0, signed_zeros=False):
    """A description of the first rows that differ, or None."""
    with np.errstate(all="ignore"):
        if expected.dtype.kind in "fc":
            scale = np.maximum(
                *(np.nan_to_num(abs(x), posinf=0) for x in (expected.real, expected.imag))
            )
            same = np.ones(len(got), bool)
            for x, y in ((got.real, expected.real), (got.imag, expected.imag)):
                close = (x == y) | (abs(x - y) <= rtol * scale + atol)
                if signed_zeros:
                    close &= (y != 0) | (x != 0) | (np.signbit(x) == np.signbit(y))
                # C leaves open the sign of an infinite part beside a NaN.
                close |= np.isnan(expected) & np.isinf(x) & np.isinf(y)
                same &= close | (np.isnan(x) & np.isnan(y))
        elif expected.dtype.kind in "mM":
            same = got.view(np.int64) == expected.view(np.int64)
        else:
            same = got == expected
    wrong = np.flatnonzero(~same)[:4]
    rows = [f"{[str(c[i]) for c in columns.values()]}: {got[i]}, not {expected[i]}" for i in wrong]
    return "; ".join(rows) or None


def check(expected, columns, options=None, **tolerances):
    """`expected` maps each expression to its column."""
    got = tabulate({text: x.dtype for text, x in expected.items()}, columns, **(options or {}))
    found = {text: differences(got[text], expected[text], columns, **tolerances) for text in got}
    assert not any(found.values()), "\n".join(f"{k} at {v}" for k, v in found.items() if v)


def check_against_numpy(expressions, columns, options=None, **tolerances):
    """Each expression means the same on whole columns as in a kernel."""
    with np.errstate(all="ignore"):
        expected = {text: eval(text, dict(NAMES), columns) for text in expressions}
    check(expected, columns, options, **tolerances)


def check_row_by_row(expressions, columns, options=None, **tolerances):
    rows = [dict(zip(columns, row)) for row in zip(*columns.values())]
    with np.errstate(all="ignore"):
        expected = {
            text: np.array([eval(text, dict(NAMES), row) for row in rows]) for text in expressions
        }
    check(expected, columns, options, **tolerances)
