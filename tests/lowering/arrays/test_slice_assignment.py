"""Assignment to a view, also from a source that overlaps it."""

import numpy as np
import pytest
from array_oracle import Twins, launch, matches_numpy
from numpy.lib.stride_tricks import as_strided

from numba_spirv import spirv


@spirv.jit
def assign(target, source):
    target[...] = source


def random_view(rng, buffer, shape):
    """A view with this shape, its axes in any order and direction, somewhere in the buffer."""
    order = rng.permutation(len(shape))
    steps = rng.choice([1, 1, 1, -1, -1, 2, -2], len(shape))
    outer = [shape[axis] * abs(step) + rng.choice([0, 0, 1]) for axis, step in zip(order, steps)]
    block = buffer[rng.integers(3) :][: np.prod(outer)].reshape(outer)
    view = block[tuple(slice(None, None, step) for step in steps)]
    return view[tuple(slice(shape[axis]) for axis in order)].transpose(np.argsort(order))


def test_scalars_tuples_and_broadcasts(both_index_widths):
    matches_numpy(
        """
        a[0] = 7
        a[1, :, ::-2] = 2.75
        a[2, 0] = (1, 2.5, True, b[1])
        a[2, 1:, :2] = ((1, 2), (b[3], 4))
        a[3] = (9, 8, 7, 6)
        a[4, ::2] = b
        a[4, 1] = b[None, None, ::-1]
        a[5] = b[:3, None]
        a[6, 0, 3:1] = b[:0]
        a[6, 1, 1:] = (5,)
        a[6, 2].fill(3)
        a[6, ..., 0] = b[2:3]
        """,
        a=np.zeros((7, 3, 4), np.int32),
        b=np.array([10.5, 20.5, -30.5, 40.5]),
    )


def test_between_address_spaces():
    matches_numpy(
        """
        own = spirv.local.array((2, 4), np.float32)
        common = spirv.shared.array((4, 2), np.int16)
        own[:] = a[:2]
        common[:] = own.T
        own[0] = own[1, ::-1]
        common[1:] = common[:-1]
        a[2] = own[0]
        a[:2] = common.T
        either = own[1] if flag else a[3]
        either[:] = a[3, ::-1]
        either[1:] = either[:-1]
        a[4] = either
        either[:] = TABLE
        """,
        {"TABLE": np.array([4, 3, 2, 1])},
        a=np.arange(20, dtype=np.float32).reshape(5, 4),
        flag=False,
    )


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_any_two_views_of_one_buffer(rank, both_index_widths):
    rng = np.random.default_rng(rank)
    buffer = spirv.managed_array(1024, np.int32)
    any_layout = spirv.jit(f"void(int32[{':,' * rank}], int32[{':,' * rank}])")(assign.py_func)
    for _ in range(300):
        shape = rng.integers(0 if rng.random() < 0.05 else 1, {1: 12, 2: 6, 3: 5}[rank], rank)
        source_shape = np.where(rng.random(rank) < 0.15, 1, shape)
        seed = rng.integers(2**32)
        buffer[:] = expected = np.arange(buffer.size, dtype=np.int32)
        views = [
            [random_view(same, memory, shape), random_view(same, memory, source_shape)]
            for memory, same in ((x, np.random.default_rng(seed)) for x in (buffer, expected))
        ]
        any_layout[1, 1](*views[0])
        views[1][0][...] = views[1][1].copy()
        spirv.synchronize()
        np.testing.assert_array_equal(buffer, expected)


@pytest.mark.parametrize(
    "dtype", [np.bool_, np.complex64, np.dtype([("x", "f4"), ("n", "i1", 3)]), np.dtype("i8,f8")]
)
def test_cycles_of_every_kind_of_element(dtype):
    a = np.random.default_rng(0).integers(0, 2 if dtype is np.bool_ else 99, (4, 4)).astype(dtype)
    matches_numpy("a[:] = a.T[::-1]\na[0] = a[0, ::-1]", a=a)


def test_long_shifts_and_reversals_take_linear_time():
    matches_numpy("a[1:] = a[:-1]\na[:-3] = a[3:]\na[:] = a[::-1]", a=np.arange(1_000_000))


def test_conversion_in_place():
    @spirv.jit
    def convert(a, z, r):
        a.view(np.float64)[::-1] = a
        a.view(np.int32)[:6] = a.view(np.float64)
        a[:] = a.view(np.int32)[:6]
        z[:] = z.imag
        r["wide"][::-1] = r["narrow"]

    a, z = np.arange(6), np.arange(3) * 1j + 9
    r = np.array([(1, 0), (2, 0), (3, 0)], [("narrow", "i1"), ("wide", "f8")])
    convert[1, 1](a, z, r)
    assert a.tolist() == [5, 4, 3, 2, 1, 0]
    assert z.tolist() == [0, 1, 2]
    assert r.tolist() == [(1, 3), (2, 2), (3, 1)]


@pytest.mark.parametrize(
    "body",
    ["a.view(np.int8)[-6:] = a", "a[:5] = a.view(np.int8)[1:41].view(np.int64)[::-1]"],
)
def test_an_overlap_that_no_order_serves_is_an_error(body):
    with pytest.raises(ValueError, match="needs a temporary array"):
        launch(body, a=np.arange(6))


def test_overlap_with_sliding_windows_is_an_error():
    a = spirv.managed_array(9, np.int64)
    with pytest.raises(ValueError, match="needs a temporary array"):
        assign[1, 1](a.reshape(3, 3), as_strided(a, (3, 3), (8, 8)))
        spirv.synchronize()


def test_shapes_that_do_not_broadcast():
    twins = Twins("a[:, :n] = b\na[0, :m] = (1, 2)", ["a", "b", "n", "m"])
    a, b = np.zeros((2, 4)), np.ones(3)
    with pytest.raises(ValueError, match=r"from shape \(3,\) into shape \(2, 2\)"):
        twins.kernel[1, 1](a, b, 2, 2)
    with pytest.raises(ValueError, match=r"from shape \(2,\) into shape \(3,\)"):
        twins.kernel[1, 1](a, b, 3, 3)
    twins.check(a, b, 3, 2)


@pytest.mark.parametrize(
    ("value", "problem"),
    [("((1, 2), (3,))", "differ in length"), ("a[0], 1", "differ in their dimensions")],
)
def test_tuples_that_fill_no_array(value, problem):
    with pytest.raises(spirv.CompileError, match=problem):
        launch(f"a[:] = {value}", a=np.zeros((2, 2)))


def test_separate_arrays_need_no_overlap_check_until_a_launch_overlaps_them():
    @spirv.jit
    def gather(a, b):
        own, other = spirv.local.array(4, np.int64), spirv.local.array(4, np.int64)
        a[:] = b[::-1]
        own[:] = a
        other[:] = own[::-1]
        b[0] = other[1]

    memory = spirv.managed_array(12, np.int64)
    for first, second in [(0, 4), (4, 0), (0, 3), (3, 0), (2, 2), (8, 0)]:
        memory[:] = expected = np.arange(12)
        gather[1, 1](memory[first:][:4], memory[second:][:4])
        a, b = expected[first:][:4], expected[second:][:4]
        a[:] = b[::-1]
        b[0] = a[2]
        spirv.synchronize()
        np.testing.assert_array_equal(memory, expected)
        if (first, second) == (4, 0):
            assert "ptrtoint" not in next(iter(gather.inspect_llvm().values()))
    with pytest.raises(ValueError, match="could not broadcast"):
        gather[1, 1](np.zeros(4, np.int64), np.zeros(3, np.int64))


@pytest.mark.parametrize("shift", [0, 1])
def test_strided_arguments_that_just_touch_or_just_miss(shift):
    memory = spirv.managed_array(16, np.int64)
    memory[:] = expected = np.arange(16)
    target, source = np.s_[6::-2], np.s_[12 + shift : 5 + shift : -2]
    spirv.jit(assign.py_func)[1, 1](memory[target], memory[source])
    expected[target] = expected[source].copy()
    spirv.synchronize()
    np.testing.assert_array_equal(memory, expected)
