"""`raise`, `assert`, checked kernels and `print`. PYTEST_DONT_REWRITE"""

import inspect
import re

import numba
import numpy as np
import pytest

from numba_spirv import spirv


def line_of(function, text):
    lines, first = inspect.getsourcelines(function.py_func)
    return first + next(index for index, line in enumerate(lines) if text in line)


class Overheated(Exception):
    def __init__(self, cell, degrees):
        super().__init__(f"cell {cell} is at {degrees}")
        self.cell = cell


@spirv.jit(device=True)
def check(x):
    if x < 0:
        raise ValueError("100% {negative}")
    return x


@spirv.jit
def checked_copy(a, out):
    i = spirv.grid(1)
    out[i] = check(a[i])


def test_an_error_names_its_message_line_block_and_thread():
    a = np.arange(64)
    a[37] = -1
    with pytest.raises(ValueError) as caught:
        checked_copy[4, 16](a, np.zeros(64))
    text = str(caught.value)
    assert text.startswith("100% {negative}")
    assert f'File "{__file__}", line {line_of(check, "raise")}' in text
    assert "block (2, 0, 0), thread (5, 0, 0)" in text


def test_an_error_arrives_once_at_the_next_synchronisation():
    bad, good = spirv.to_device(np.full(8, -1)), spirv.to_device(np.arange(8))
    out = spirv.device_array(8)
    checked_copy[1, 8](bad, out)
    with pytest.raises(ValueError, match="negative"):
        spirv.synchronize()
    checked_copy[1, 8](good, out)
    np.testing.assert_array_equal(out.copy_to_host(), np.arange(8))


@spirv.jit
def raising(which, x):
    assert which != 0
    assert which != 1, "not %s one"
    if which == 2:
        raise KeyError
    if which == 3:
        raise Overheated(which, x)
    if which == 4:
        raise RuntimeError(f"{x} at {(which, x > 0)}, {{not}} {spirv.threadIdx.x - 1}")
    if which == 5:
        raise OSError(2, "gone")


@pytest.mark.parametrize(
    ("which", "kind", "start"),
    [
        (0, AssertionError, "[File"),
        (1, AssertionError, "not %s one"),
        (2, KeyError, "'[File"),
        (3, Overheated, "cell 3 is at 0.1"),
        (4, RuntimeError, "0.1 at (4, True), {not} -1"),
        (5, FileNotFoundError, "[Errno 2] gone"),
    ],
)
def test_the_exception_keeps_its_type_and_arguments(which, kind, start):
    raising[1, 1](which, 0.1)
    with pytest.raises(kind) as caught:
        spirv.synchronize()
    assert type(caught.value) is kind
    assert str(caught.value).startswith(start)
    assert "thread (0, 0, 0)" in str(caught.value) + "".join(getattr(caught.value, "__notes__", ""))


def test_a_thread_that_raised_does_not_hold_up_a_barrier(both_index_widths):
    @spirv.jit
    def kernel(a, out):
        tile = spirv.shared.array(32, np.int64)
        i = spirv.threadIdx.x
        tile[i] = 1
        for _ in range(3):
            spirv.syncthreads()
            tile[i] += check(a[i])
        spirv.syncthreads()
        out[i] = tile[31 - i]

    a = np.arange(32)
    a[3] = -1
    out = spirv.to_device(np.zeros(32, np.int64))
    kernel[1, 32](spirv.to_device(a), out)
    with pytest.raises(ValueError, match=r"thread \(3, 0, 0\)"):
        spirv.synchronize()
    expected = (1 + 3 * np.maximum(a, 0))[::-1]
    expected[3] = 0
    np.testing.assert_array_equal(out.copy_to_host(), expected)


def test_a_kernel_that_cannot_raise_has_no_report_code():
    @spirv.jit
    def quiet(a, out):
        for i in range(spirv.grid(1), len(a), 4):
            out[i] = a[i] // a[0]

    signature = (numba.int64[::1], numba.float64[::1])
    assert "atomic" in checked_copy.inspect_llvm(signature).lower()
    assert "atomic" not in quiet.inspect_llvm(signature).lower()


TABLE = np.arange(5)


@spirv.jit(device=True)
def poke(array, i):
    array[i] = 7


def accesses(which, i, a, m):
    shared = spirv.shared.array(6, np.int64)
    local = spirv.local.array((2, 3), np.int64)
    if which == 0:
        a[i] = 7
    elif which == 1:
        a[0] = m[1, i]
    elif which == 2:
        shared[i] = 7
    elif which == 3:
        local[i, 0] = 7
    elif which == 4:
        a[1:3][i] = 7
    elif which == 5:
        a[0] = m[i][0]
    elif which == 6:
        spirv.atomic.add(a, i, 7)
    elif which == 7:
        a[0] = TABLE[i]
    elif which == 8:
        poke(a, i)


bounds_checked = spirv.jit(boundscheck=True)(accesses)


@pytest.mark.parametrize(
    ("which", "index", "shape", "source"),
    [
        (0, 4, (4,), "a[i] = 7"),
        (0, -5, (4,), "a[i] = 7"),
        (1, 3, (2, 3), "m[1, i]"),
        (2, 6, (6,), "shared[i]"),
        (3, 2, (2, 3), "local[i, 0]"),
        (4, 2, (2,), "a[1:3][i]"),
        (5, 2, (2, 3), "m[i][0]"),
        (6, 4, (4,), "atomic.add"),
        (7, 5, (5,), "TABLE[i]"),
        (8, 2**40, (4,), "array[i]"),
    ],
)
def test_boundscheck(which, index, shape, source):
    whole = spirv.to_device(np.zeros(12, np.int64))
    with pytest.raises(IndexError) as caught:
        bounds_checked[1, 1](which, index, whole[4:8], np.ones((2, 3), np.int64))
    text = str(caught.value)
    assert re.search(rf"[ (]{index}\b", text) and str(shape) in text and "thread (0, 0, 0)" in text
    assert f'"{__file__}", line {line_of(poke if which == 8 else bounds_checked, source)},' in text
    assert not whole.copy_to_host().any()


@pytest.mark.parametrize("options", [{}, {"debug": True}])
def test_other_ways_to_check_bounds(options, monkeypatch):
    monkeypatch.setenv("NUMBA_SPIRV_BOUNDSCHECK", "0" if options else "1")

    @spirv.jit(**options)
    def kernel(a, i):
        a[i] = (1, 2, 3, 4)[i]

    a = np.zeros(3)
    kernel[1, 1](a, -3)
    assert a.tolist() == [2, 0, 0]
    for index, message in [(3, r"\(3,\)"), (4, "tuple index out of range: 4")]:
        with pytest.raises(IndexError, match=message):
            kernel[1, 1](a, index)


def test_debug_checks_division():
    @spirv.jit(debug=True)
    def kernel(which, n, x, out):
        if which == 0:
            out[0] = 7 // n
        elif which == 1:
            out[0] = 7 % n
        elif which == 2:
            out[0] = 7 / n
        elif which == 3:
            out[0] = 7 // x
        elif which == 4:
            out[0] = 7 % x
        elif which == 5:
            out[0] = n ** (which - 6)
        else:
            out[0] = x ** (which - 7)

    out = spirv.device_array(1)
    for which, expected in enumerate([7, 0, 7, 3, 1, 1, 0.5]):
        with pytest.raises(ZeroDivisionError):
            kernel[1, 1](which, 0, 0.0, out)
        kernel[1, 1](which, 1, 2.0, out)
        assert out[0] == expected


def test_print(capsys):
    @spirv.jit
    def kernel(x, n, maybe):
        print("100%d %s {} {0} é", n, x, np.float32(x), n > 0, np.uint64(n), None)
        print()
        print((n, (x,)), complex(x, -x), spirv.blockDim)
        print(f"{x} and {n}", "end", sep="|", end="!\n")
        print(*maybe)

    kernel[1, 1](1.5, -3, (np.int8(-1), True))
    spirv.synchronize()
    assert capsys.readouterr().out.splitlines() == [
        f"100%d %s {{}} {{0}} é -3 1.500000 1.500000 False {2**64 - 3} None",
        "",
        "(-3, (1.500000,)) (1.500000-1.500000j) (1, 1, 1)",
        "1.5 and -3|end!",
        "-1 True",
    ]


def test_every_thread_prints_whole_lines(capsys):
    @spirv.jit
    def kernel():
        print("thread", spirv.grid(1), "here")

    kernel[8, 64]()
    spirv.synchronize()
    lines = capsys.readouterr().out.splitlines()
    assert sorted(lines) == sorted(f"thread {i} here" for i in range(512))
