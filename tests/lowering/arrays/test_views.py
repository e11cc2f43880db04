"""Views as values: their attributes, their way through a kernel, and their IR."""

import itertools
import re

import numpy as np
import pytest
from array_oracle import Twins, launch, matches_numpy
from numba import float32, uint8

from numba_spirv import spirv


def test_every_slice_of_a_short_axis(both_index_widths):
    @spirv.jit
    def take(a, bounds, out):
        i = spirv.grid(1)
        start, stop, step = bounds[i]
        views = a[start:stop:step], a[start::step], a[:stop:step], a[::step]
        for kind, view in enumerate(views):
            for number, x in enumerate(view):
                out[i, kind, number] = x
        out[i, 4, : len(a[start:stop])] = a[start:stop]

    ends = [*range(-7, 8), -(2**63), 2**63 - 1, 2**32 + 1, -(2**32)]
    bounds = np.array([*itertools.product(ends, ends, [x for x in ends if x])])
    for a in (np.arange(1, 6), np.arange(0)):
        out = np.zeros((len(bounds), 5, 5), np.int64)
        take[len(bounds), 1](a, bounds, out)
        for (i, j, k), rows in zip(bounds.tolist(), out.tolist()):
            expected = a[i:j:k], a[i::k], a[:j:k], a[::k], a[i:j]
            assert [[x for x in row if x] for row in rows] == [x.tolist() for x in expected]


def test_reshape_of_any_layout_is_a_view_or_an_error(both_index_widths):
    @spirv.jit("void(int64[:, :, :], int64[::1], int64[::1])")
    def reshape(a, shape, out):
        for number, x in enumerate(a.reshape(shape[0], shape[1], shape[2]).flat):
            out[number] = x

    base = spirv.managed_array((4, 4, 6), np.int64)
    base.flat = range(base.size)
    cuts = [np.s_[:], np.s_[:2], np.s_[::-1], np.s_[::2], np.s_[1:2]]
    rng, outcomes = np.random.default_rng(0), set()
    for cut in [*itertools.product(cuts, repeat=3)] * 3:
        a = base[cut].transpose(rng.permutation(3) if rng.random() < 0.3 else None).T
        shape = [1, 1, a.size]
        for axis in (0, 1):
            shape[axis] = rng.choice([x for x in range(1, 13) if shape[2] % x == 0])
            shape[2] //= shape[axis]
        out, is_view = np.zeros(a.size, np.int64), np.shares_memory(a.reshape(shape), a)
        outcomes.add(is_view)
        if is_view:
            reshape[1, 1](a, np.array(shape), out)
            assert out.tolist() == a.ravel().tolist()
        else:
            with pytest.raises(ValueError, match="needs a copy"):
                reshape[1, 1](a, np.array(shape), out)
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("view", "n", "problem"),
    [
        ("a.reshape(n, 5)", 5, r"size 24 into shape \(5, 5\)"),
        ("a.reshape(n, 4)", 2**62 + 6, "cannot reshape"),
        ("a[:0].reshape(n, n)", 2**32, "cannot reshape"),
        ("a.reshape(n, -1)", -1, "cannot reshape"),
        ("a[:0].reshape(n, -1)", 0, "cannot reshape"),
        ("a[:, :n].ravel()", 5, "not C-contiguous"),
        ("a[:, :n].view(np.int64)", 3, "last axis of 12 bytes"),
        ("a[:, ::n].view(np.int8)", 2, "must be contiguous"),
        ("a.transpose(n, 1)", 1, "axes don't match"),
        ("a.swapaxes(0, n)", -3, "lacks axis"),
        ("np.broadcast_to(a, (n, 6))", 5, "could not broadcast"),
        ("a[::n]", 0, "step cannot be zero"),
    ],
)
def test_what_numpy_refuses_is_an_error(view, n, problem):
    a = np.zeros((4, 6), np.int32)
    with pytest.raises(ValueError, match=problem):
        launch(f"a[0, 0] = 1 + ({view}).size", a=a, n=n)
    assert not a.any()


def test_attributes_and_spellings():
    matches_numpy(
        """
        v = a[1:, ::-2].T
        out[0, :6] = v.shape + v.strides + (v.ndim, len(v))
        out[1, :6] = v.size, v.itemsize, v.nbytes, len(v.flat), v.flat[-2], a[1, 2:3].item()
        out[2, :3] = v.flags.c_contiguous, a[1:2, :3].flags.c_contiguous, a.T.flags.f_contiguous
        out[3, 0] = a.view("int16")[1, 2] + a.view(np.dtype("u1"))[0, 4] + a.view()[1, 1]
        out[3, 1] = a.view(dtype=out.dtype)[0, 1] + a.view(PAIR)[1, 1]["y"]
        out[3, 2] = np.reshape(a, (3, 8))[1, 1] + np.ravel(a)[7] + np.transpose(a)[5, 2]
        out[3, 3] = np.broadcast_to(a[:, 1:2], (2, 4, 3))[1, 2, 2] + a[np.newaxis][0, 3, 3]
        out[3, 4] = a[EVEN][1, 0] + a[np.uint8(1) : np.uint64(3)][1, 0] + a[0, :1].reshape(())[()]
        z = a.view(np.complex64)[::-1]
        z.real[0], z.imag[1, ::2] = 2, -1
        """,
        {"PAIR": np.dtype([("x", "i4"), ("y", "i4")]), "EVEN": slice(None, None, 2)},
        a=np.arange(24, dtype=np.int32).reshape(4, 6),
        out=np.zeros((4, 6), np.int64),
    )


HELPERS = """
    @spirv.jit
    def halves(v):
        return v[: len(v) // 2], v[len(v) // 2 :][::-1]

    @spirv.jit
    def longer(x, y):
        if len(x) > len(y):
            return x
        return y

    @numba.njit
    def weigh(v):
        total = 0
        for i, x in enumerate(v):
            total += (i + 1) * x
        return total
"""


def test_views_of_every_space_through_calls_loops_branches_and_tuples(both_index_widths):
    twins = Twins(
        """
        common, own = spirv.shared.array((2, 8), np.int64), spirv.local.array(8, np.int64)
        for i in range(8):
            common[0, i], common[1, i], own[i] = i, -i, i * i
        old, new, spare = a[0], common[1, ::-1], own
        for step in range(n):
            for i in range(8):
                new[i] += old[i - 1]
            old, new, spare = new, spare, old
        out[0], out[1], out[2], out[3] = weigh(a[0]), weigh(common[1]), weigh(own), weigh(TABLE)
        front, back = halves(longer(own[:n], a[1, 5:]))
        back[0] += 100
        out[4] = weigh(front) + weigh(back)
        for v in (a[2], own, common[0]):
            v[n] += 7
            out[5] += weigh(v[1:])
        out[6] = weigh((a[1], own, common[0])[n % 3])
        out[7] = weigh(TABLE[::-1] if n & 1 else own[2:])
        shrinking = a
        while shrinking.shape[1] > n + 1:
            shrinking = shrinking[::-1, 1:]
        shrinking[0, 0] = -1
        """,
        ["a", "n", "out"],
        prelude=HELPERS,
        TABLE=np.array([3, 1, 4, 1, 5]),
    )
    for n in range(6):
        twins.check(np.arange(24).reshape(3, 8), n, np.zeros(8, np.int64))


@pytest.mark.parametrize("space", ["shared", "local"])
def test_views_at_any_byte_offset(space):
    twins = Twins(
        f"""
        raw = spirv.{space}.array(40, np.uint8)
        raw[:] = 0
        for memory in (raw, a):
            memory[n : n + 16].view(np.float64)[:] = 1.5, -2.25
            memory[n + 16 : n + 24].view(np.int16).reshape(2, 2).T[0] = 258
            memory[n : n + 8].view(np.int32)[1] += 1
            memory[: 2 * 13].reshape(2, 13)[:, 1:9].view(np.int32)[1, 1] += 3
        out[:] = raw
        """,
        ["a", "n", "out"],
    )
    for n in range(9):
        twins.check(np.zeros(40, np.uint8), n, np.zeros(40, np.uint8))


def test_zero_size_arrays():
    matches_numpy(
        """
        nothing = spirv.local.array((2, 0), np.int8)
        a[:] = 1
        a[::-1] = a
        a.reshape(-1, 5)[:] = 2
        for row in a.T:
            out[0] += 1 + len(row)
        for x in a.flat:
            out[0] = -1
        out[1:3] = a.view(np.int8).shape
        out[3] = a.ravel().size + nothing[1].size + EMPTY.size + a.T.reshape(0, 7).shape[1]
        """,
        {"EMPTY": np.zeros(0)},
        a=np.zeros((0, 3)),
        out=np.zeros(4, np.int64),
    )


def test_views_are_memref_operations_until_the_flat_stage():
    @spirv.jit
    def kernel(raw, n):
        common, own = spirv.shared.array(64, uint8), spirv.local.array(n.ndim * 16, uint8)
        for_all = raw[n[0] :], common[n[0] :], own[n[0] :]
        raw[0] = for_all[0].view(float32)[1] + for_all[1].view(np.int16)[1] + for_all[2][1]

    kernel[1, 1](np.zeros(16, np.uint8), np.array([4]))
    (memref,), (flat,) = (kernel.inspect_mlir(stage=x).values() for x in ("memref", "flat"))
    assert memref.count("memref.subview") == 3
    assert re.findall(r"memref\.view .* to memref<\?x(\w+), #gpu.address_space<(\w+)>", memref) == [
        ("f32", "global"),
        ("i16", "workgroup"),
    ]
    assert "#gpu.address_space<private>" in memref
    assert "memref.reinterpret_cast" in flat
    assert not re.search(r"memref\.(view|subview|copy|alloc)\b", flat)


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("a.flat[1:] = 0", "one integer index"),
        ("a[:1].reshape(()).view(np.int8)", "0-D array"),
        ("a.view(3)", "expected a dtype"),
        ("np.broadcast_to(a, (2, 2))[0, 0] = 1", "readonly"),
    ],
)
def test_refusals(body, problem):
    with pytest.raises(spirv.CompileError, match=problem):
        launch(body, a=np.zeros(2, np.int64))
