"""Shared, local and constant arrays."""

import enum
import math

import numba
import numpy as np
import pytest
from array_oracle import define, launch, matches_numpy
from numba import float32, float64, int32

from numba_spirv import spirv


class Size(enum.IntEnum):
    SMALL = 3


def test_shapes_are_any_constant_expression():
    shapes = """
        N * M + 1; (N, M); PAIR[::-1] + (2,); max(N, len(PAIR)); 2**N >> 1; (N + 4) // 2 % 3;
        math.ceil(7 / M); Size.SMALL; np.int64(4); (); (0, 3); 4 if N > 2 else 2; FILTER.shape;
        FILTER[0].size + 1; first.shape; len(first[1:]); width * 2; SIZES[1]; SIZES[-1] + 1
    """
    lines = ["width, first = N + 1, spirv.local.array(shape=(4, 5), dtype=out.dtype)"]
    for index, shape in enumerate(shapes.split(";")):
        space = ("shared", "local")[index % 2]
        lines.append(f"out[{index}] = spirv.{space}.array({shape.strip()}, 'float32').size")
    names = dict(N=np.int32(3), M=np.uint8(2), PAIR=(2, 3), Size=Size, math=math)
    names.update(FILTER=np.ones((3, 5)), SIZES=np.array([2, 6, 9], np.int16))
    matches_numpy("\n".join(lines), names, out=np.zeros(len(lines), np.int64))


def test_a_device_function_sizes_an_array_by_a_constant_argument():
    prelude = """
        @spirv.jit
        def last_square(count):
            squares = spirv.local.array(count, np.int32)
            for i in range(count):
                squares[i] = i * i
            return squares[-1]
    """
    matches_numpy("a[:] = last_square(3), last_square(8)", {"prelude": prelude}, a=np.zeros(2))


@pytest.mark.parametrize(
    ("shape", "problem"),
    [
        ("a.size", "known at compile time"),
        ("2.0", "constant int"),
        ("(2, -1)", r"shape \(2, -1\)"),
        ("(2**32, 2**32)", "cannot have the shape"),
        ("2**30", "limit"),
    ],
)
@pytest.mark.parametrize("space", ["shared", "local"])
def test_bad_shapes(space, shape, problem):
    body = f"s = spirv.{space}.array({shape}, np.int64)\ns.flat[a[0]] = 1\na[0] = s.flat[a[1]]"
    with pytest.raises((spirv.CompileError, spirv.LaunchError), match=problem):
        launch(body, a=np.zeros(2, np.int64))


def test_dynamic_shared_memory_is_cut_into_pieces_beside_static_arrays(both_index_widths):
    @spirv.jit
    def reverse(a, out, sizes):
        t, n = spirv.threadIdx.x, spirv.blockDim.x
        before, after = spirv.shared.array(3, np.int8), spirv.shared.array(64, int32, alignment=8)
        pool = spirv.shared.array(0, np.uint8)
        wide, table = pool[: 8 * n].view(float64), pool[8 * n : 12 * n].view(np.int16).reshape(2, n)
        rest = spirv.shared.array(0, float32)[3 * n :]
        wide[t], rest[t], after[t], before[t % 3] = a[t], a[t] * 2, t, 5
        table[:, t] = t, -t
        spirv.syncthreads()
        u = -1 - t
        out[spirv.grid(1)] = wide[u], table[0, u], table[1, u], rest[u], after[n + u], before[2]
        sizes[:] = pool.size, len(rest), spirv.shared.array(0, np.complex128).size

    for n in (5, 64):
        a, out, sizes = np.arange(n) + 0.5, np.zeros((2 * n, 6)), np.zeros(3, np.int64)
        reverse[2, n, 0, 16 * n + 3](a, out, sizes)
        assert out.tolist() == [[a[t], t, -t, 2 * a[t], t, 5] for t in range(n)][::-1] * 2
        assert sizes.tolist() == [16 * n + 3, n, n]


def test_dynamic_shared_memory_is_empty_unless_the_launch_gives_some():
    out = np.ones(1)
    launch("out[0] = spirv.shared.array(0, np.int32).size", out=out)
    assert out[0] == 0


def test_each_place_in_the_source_is_one_shared_array_and_each_thread_has_its_own_local():
    @spirv.jit(device=True)
    def tile():
        return spirv.shared.array(64, int32)

    @numba.njit
    def digits_reversed(number):
        digits = spirv.local.array(2, int32)
        digits[:] = divmod(number, 10)
        return digits[1] * 10 + digits[0]

    @spirv.jit
    def kernel(out):
        t = spirv.threadIdx.x
        other, own = spirv.shared.array(64, int32), spirv.local.array(64, int32)
        own[:] = t
        tile()[t], other[t] = digits_reversed(t), 1000
        spirv.syncthreads()
        out[t] = tile()[63 - t] + other[t] * own[63 - t]

    out = np.zeros(64, np.int32)
    kernel[1, 64](out)
    assert out.tolist() == [int(f"{63 - t:02}"[::-1]) + 1000 * t for t in range(64)]


@pytest.mark.parametrize("rows", [4, 5000])
def test_constant_arrays_of_any_size_and_layout(rows, both_index_widths):
    table = np.arange(rows * 6).reshape(rows, 2, 3)
    tables = {
        "plain": table.astype(np.float32),
        "fortran": np.asfortranarray(table.astype(np.int16)),
        "strided": table[::-1, :, ::2].transpose(0, 2, 1),
        "flags": table % 3 == 0,
        "waves": table * (1 + 2j),
        "halves": (table % 2000).astype(np.float16),
        "repeated": np.broadcast_to(table[1], table.shape),
    }
    lines = [
        f"out[{row}] = spirv.const.array_like({name})[i, 1, 0], {name}.T[1, 0, -i]"
        for row, name in enumerate(tables)
    ]
    lines.append("out[-1] = scalar[()], pair[1][i % 2]")
    names = {**tables, "scalar": np.array(2.5), "pair": (np.ones(2), np.array([7.0, 8.0]))}
    matches_numpy("\n".join(lines), names, i=rows - 1, out=np.zeros((8, 2), np.complex128))


def test_a_global_array_is_frozen_when_the_kernel_is_compiled():
    for size in (2, 100_000):
        table, out = np.ones(size), np.zeros(1)
        kernel = spirv.jit(define("out[0] += table[int(out[0])]", ["out"], table=table))
        kernel[1, 1](out)
        table[:] = 50
        kernel[1, 1](out)
        assert out[0] == 2


@pytest.mark.parametrize(
    "write",
    [
        "TABLE[0] = 1",
        "spirv.const.array(TABLE)[1:][:] = 1",
        "TABLE.view(np.int8).reshape(2, -1).T[0, 0] += 1",
        "TABLE.flat[0] = 1",
        "TABLE.fill(1)",
        "TABLE[1:] += 1",
        "np.add(a, a, TABLE)",
        "spirv.atomic.add(TABLE, 0, 1)",
        "(TABLE if a[0] else a)[0] = 1",
        "RECORDS[0].x = 1",
        "RECORDS['x'][0] = 1",
        "RECORDS[0]['n'][1] = 1",
        "(RECORDS[0] if a[0] else spirv.local.array(1, RECORDS.dtype)[0]).x = 1",
        "LARGE[a[0]]['x'] = 1",
        "LARGE[0].n[:] = 1",
    ],
)
def test_a_write_to_a_constant_array_is_refused(write):
    record = np.dtype([("x", "f4"), ("n", "i4", 2)])
    arrays = dict(TABLE=np.arange(2), RECORDS=np.zeros(2, record), LARGE=np.zeros(9000, record))
    with pytest.raises(spirv.CompileError, match=r"(?s)read-?only.*line 3"):
        spirv.jit(define(write, ["a"], **arrays))[1, 1](np.ones(2, np.int64))
