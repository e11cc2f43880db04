"""One check for each fault of a driver that the compiler works around. Its docstring names it.

A failure here means that this driver has the fault in a form that the workaround misses.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from numba_spirv.doctor.comparison import as_in_python, integers, require
from numba_spirv.doctor.features import spirv


def check_igc_booleans() -> None:
    """A boolean that a loop carries."""

    def thread(i: int, a: Any, out: Any) -> None:
        flag = a[i, 0] > 0
        for j in range(a.shape[1]):
            flag = not flag and (a[i, j] > 1 or a[i, j] < -1)
        out[i] = flag

    as_in_python(thread, integers((32, 6), -3, 4), np.zeros(32, np.int32))


def check_igc_local_arrays() -> None:
    """Two local arrays, of which one lasts across the rounds in which threads meet."""

    @spirv.jit
    def kernel(a: Any, count: int, out: Any) -> None:
        i = spirv.threadIdx.y
        kept = np.where(a[:4] > i % 8, a[4:], i % 8)
        for k in range(i % 4 - 1, -1, -1):
            scratch = np.zeros(3, np.int64)
            for j in range(count):
                scratch = (scratch + a[j : j + 3] * k) % 101
            out[i, 1] += scratch[0] + scratch[2]
        spirv.syncthreads_and(True)
        kept[:] = kept[::-1] + kept
        out[i, 0] = np.sort(kept)[1]

    a, own = np.arange(8), np.arange(40)[:, None] % 8
    kernel[1, (1, 40)](a, 3, out := np.zeros((40, 2), np.int64))
    kept = np.where(a[:4] > own, a[4:], own)
    require(out[:, 0], np.sort(kept[:, ::-1] + kept)[:, 1])


def check_igc_loop_tests() -> None:
    """A loop that repeats while a number is 0."""

    def thread(i: int, a: Any, out: Any) -> None:
        for j in range(i & 3, 2):
            out[i] += a[i, j]

    as_in_python(thread, integers((32, 2), dtype="i8"), np.zeros(32, np.int64))


def check_igc_negations() -> None:
    """The negation of the lowest integer."""

    def thread(i: int, a: Any, out: Any) -> None:
        out[i, 0], out[i, 1] = abs(a[i]), a.dtype.type(-a[i])

    for dtype in (np.int8, np.int32):
        as_in_python(thread, np.array([np.iinfo(dtype).min, -5], dtype), np.zeros((2, 2), np.int64))


def check_igc_wide_flags() -> None:
    """A boolean as an int64, in a branch."""

    def thread(i: int, a: Any, out: Any) -> None:
        x, y = a[i] * 3, a[i] * 5
        if a[i] % 3:
            out[i, 0], out[i, 1] = x, y
        else:
            out[i, 2] = x > 30

    as_in_python(thread, np.arange(32, dtype=np.int32), np.zeros((32, 3), np.int64))


def check_igc_floats() -> None:
    """NaN in a choice, and the sign of a rounded zero."""

    def thread(i: int, a: Any, out: Any) -> None:
        x, y = np.float32(a[i, 0]), np.float32(a[i, 1])
        out[i, 0], out[i, 1] = x if x < y else y, x if x >= y else y
        out[i, 2] = np.signbit(np.ceil(a[i, 2]))

    a = np.array([[np.nan, 2, -0.3], [1, np.nan, -0.0], [1, 2, 0.5]])
    as_in_python(thread, a, np.zeros((3, 3), "f4"))


def check_igc_alignment() -> None:
    """A word of bytes that start at an odd address."""

    def read(raw: Any, out: Any) -> None:
        out[0] = raw[:4].view(np.int32)[0]

    raw, out = np.arange(8, dtype=np.uint8), np.zeros(1, np.int32)
    spirv.jit(read)[1, 1](spirv.to_device(raw)[3:], out)
    require(out, raw[3:7].view(np.int32))


def check_igc_shared_spills() -> None:
    """Functions that are called, and spill."""

    def total(x: Any) -> Any:
        return np.log1p(x) + np.arcsinh(x) + np.arctanh(x) + np.arccosh(x + 1) + np.tanh(x)

    on_device = spirv.jit(total, device=True)

    @spirv.jit(fp64="emulate")
    def kernel(a: Any, out: Any) -> None:
        i = spirv.shfl_xor_sync(-1, spirv.laneid, 1)
        out[i] = on_device(a[i])

    kernel[1, 32](a := np.linspace(0, 0.9, 32), out := np.zeros(32))
    require(out, total(a), 1e-14)


def check_igc_quotients() -> None:
    """A float32 over a whole number."""

    def thread(i: int, a: Any, out: Any) -> None:
        out[i] = a[i] / 7

    as_in_python(thread, 7 * np.arange(64, dtype="f4"), np.zeros(64, "f4"))


def check_igc_address_cycles() -> None:
    """An address that a loop keeps or replaces."""

    def thread(i: int, a: Any, out: Any) -> None:
        row, best = a[i], 0
        for j in range(row.size):
            if row[j] < row[best]:
                best = j
        out[i] = row[best]

    as_in_python(thread, integers((8, 9), dtype="f4"), np.zeros(8, "f4"))


def check_cpu_fneg() -> None:
    """A negated float across a barrier."""

    @spirv.jit
    def negate(a: Any) -> None:
        minus = -a[spirv.grid(1)]
        spirv.syncthreads()
        a[spirv.grid(1)] = minus

    negate[1, 64](a := integers(64, dtype="f4"))
    require(a, -integers(64))


def check_cpu_complements() -> None:
    """The complement of an integer, in a maximum."""

    def thread(i: int, a: Any, out: Any) -> None:
        out[i] = max(~a[0], a[1])

    as_in_python(thread, np.array([5, -100]), np.zeros(1, np.int64))


def check_cpu_generic_phis() -> None:
    """A list comprehension behind a loop that may wait."""

    @spirv.jit
    def kernel(table: Any, tally: Any, out: Any, step: int) -> None:
        me, slot = spirv.grid(1), 2
        while True:
            found = spirv.atomic.cas(table, slot, 0, 2)
            if found == 0:
                spirv.atomic.add(tally, 0, 2)
            if found == 0 or found == 2:
                break
            slot = slot + 1 & 3
        items = [(1 + j * step) % 17 for j in range(4)]
        out[me] = items[me & 3] + max(items)

    kernel[3, 65](np.zeros(4, np.int32), np.zeros(1, np.int64), out := np.zeros(195, np.int64), 4)
    require(out, 1 + 4 * (np.arange(195) & 3) + 13)


def check_cpu_loop_exits() -> None:
    """Threads that leave a loop inside a branch."""

    def thread(i: int, a: Any, out: Any) -> None:
        limit = a[i, 7] * 9
        for k in range(a.shape[1]):
            if limit >= i:
                limit = a[i, k]
                out[i, 0] += 1
            elif k >= 2:
                return
        out[i, 1] = limit

    as_in_python(thread, integers((35, 8), 0, 10), np.zeros((35, 2), np.int32))


def check_cpu_loop_vectorizer() -> None:
    """The order of a sum of floats."""

    def thread(i: int, a: Any, out: Any) -> None:
        total = np.float32(0)
        for term in a:
            total += term
        out[i] = total

    as_in_python(thread, np.random.default_rng(0).random(5000, np.float32), np.zeros(1, "f4"))


def check_cpu_private_arrays() -> None:
    """A local array at indices in which threads differ."""

    def thread(i: int, a: Any, out: Any) -> None:
        own = np.zeros(8, np.int32)
        own[:] = a[i]
        own[abs(a[i, 0]) % 5 + 1] = 99
        out[i] = own[1] + own[a[i, 1] % 8]

    as_in_python(thread, integers((64, 8)), np.zeros(64, np.int32))


def check_cpu_shifted_bound() -> None:
    """A loop whose bound is a shift that overflows."""

    def thread(i: int, a: Any, out: Any) -> None:
        for k in range(np.int32(a[i] << (a[i] & 15))):
            if k > 5:
                break
            out[i] += 1

    as_in_python(thread, integers(64, -(2**62), 2**62, np.int64), np.zeros(64, np.int32))


def check_cpu_vectorizer() -> None:
    """Loops in which threads differ, with several back edges."""

    def thread(i: int, a: Any, out: Any) -> None:
        n, steps = a[i], 0
        while n != 1:
            steps += 1
            if n % 2:
                n = 3 * n + 1
                continue
            n //= 2
        out[i] = steps

    as_in_python(thread, integers(64, 1, 27, np.int64), np.zeros(64, np.int32))


def check_llvm_zext() -> None:
    """A narrowed integer that is widened again."""

    def thread(i: int, a: Any, out: Any) -> None:
        out[i] = np.uint64(np.uint8(a[i])) + np.uint64(np.uint16(a[i]))

    as_in_python(thread, integers(32, -(2**30), 2**30), np.zeros(32, np.uint64))
