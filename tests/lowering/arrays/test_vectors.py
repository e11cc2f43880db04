"""Vector types: construction, arithmetic, and vector loads and stores."""

import numpy as np
import pytest
from array_oracle import define, launch

from numba_spirv import spirv


def test_constructors_aliases_and_components():
    out = np.zeros((3, 4))
    launch(
        """
        pair = spirv.short2(1.9, -2)
        whole = spirv.float32x4(spirv.uchar1(7), pair, 0.1)
        out[0] = whole.x, whole.y, whole.z, whole.w
        mixed = spirv.int64x3(True, spirv.double2(pair))
        out[1, :3] = mixed.x, mixed.y, mixed.z
        out[2, 0] = spirv.uint8x1(out.size * 25).x
        """,
        out=out,
    )
    assert out.tolist() == [[7, 1, -2, np.float32(0.1)], [1, 1, -2, 0], [44, 0, 0, 0]]
    assert spirv.float4 is spirv.float32x4
    assert spirv.int64x2.aliases == ["long2", "longlong2"]


@pytest.mark.parametrize(
    "name", ["float32x4", "float64x3", "float32x1", "int8x4", "uint16x3", "int32x2", "uint64x2"]
)
def test_arithmetic_is_elementwise(name):
    element, count = name.split("x")
    formulas = ["x + y", "x - y * 3", "100 - x", "x * y", "x // y", "x % y", "-x", "abs(x)", "y**2"]
    formulas += ["min(x, y)", "max(x, 5)"]
    if "float" in name:
        formulas += ["x / y", "2 / y", "x * 0.5"]
    else:
        formulas += ["x & y", "x | 1", "x ^ y", "~x", "x << y", "x >> 2"]
    lines = [f"i, out = spirv.grid(1), result.view(spirv.{name})"]
    lines += [f"x, y = a.view(spirv.{name})[i], b.view(spirv.{name})[i]"]
    lines += [f"out[{row}, i] = {formula}" for row, formula in enumerate(formulas)]
    lines += ["out[-1, i] = x", "out[-1, i] += y"]
    rng, size = np.random.default_rng(0), 16 * int(count)
    a, b = rng.integers(-120, 120, size).astype(element), (2 ** rng.integers(0, 3, size))
    b, result = b.astype(element), np.zeros((len(formulas) + 1, size), element)
    spirv.jit(define("\n".join(lines), ["a", "b", "result"]))[1, 16](a, b, result)
    names = {"x": a, "y": b, "min": np.minimum, "max": np.maximum}
    for formula, found in zip([*formulas, "x + y"], result):
        np.testing.assert_array_equal(found, eval(formula, names), formula)


def test_loads_and_stores_are_whole_vectors_at_any_element_offset(
    per_thread_llvm, both_index_widths
):
    @spirv.jit
    def axpy(x, y):
        i = spirv.grid(1)
        y.view(spirv.float32x4)[i] += 2 * x.view(spirv.float32x4)[i]

    x, y = (spirv.managed_array(264, np.float32) for _ in range(2))
    x[:] = range(264)
    for shift in range(4):
        y[:] = expected = np.ones(264, np.float32)
        axpy[2, 32](x[shift:][:256], y[3 - shift :][:256])
        spirv.synchronize()
        expected[3 - shift :][:256] += 2 * x[shift:][:256]
        np.testing.assert_array_equal(y, expected)
    (memref,), llvm = axpy.inspect_mlir().values(), per_thread_llvm(axpy)
    assert "memref<?xvector<4xf32>" in memref
    assert (llvm.count("load <4 x float>"), llvm.count("store <4 x float>")) == (2, 1)
    assert "align 16" not in llvm


@pytest.mark.parametrize("count", [3, 4])
def test_arrays_of_vectors_in_every_space(count):
    vector = getattr(spirv, f"float32x{count}")

    @spirv.jit(device=True)
    def total(items):
        result = items[0]
        for item in items[1:]:
            result = result + item if item.x else result
        return result

    @spirv.jit
    def kernel(a, out):
        t, rows = spirv.threadIdx.x, a[:, 1:].view(vector)
        common, own = spirv.shared.array(8, vector), spirv.local.array(2, vector)
        own[:] = rows[t, ::-1]
        common[t] = total(own)
        spirv.syncthreads()
        out[t, 0] = common.view(np.float32).reshape(8, count)[7 - t]
        out[t, 1].view(vector)[0] = total(common) + total(rows[:, 0])

    a = np.arange(8 * (2 * count + 1), dtype=np.float32).reshape(8, -1)
    out, pairs = np.zeros((8, 2, count), np.float32), a[:, 1:].reshape(8, 2, count)
    kernel[1, 8](a, out)
    assert (out[::-1, 0] == pairs.sum(axis=1)).all()
    assert (out[:, 1] == pairs.sum(axis=(0, 1)) + pairs[:, 0].sum(axis=0)).all()


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("spirv.float32x4(1, 2, 3)", "4 components"),
        ("spirv.int32x2(1, 2) + spirv.float32x2(1, 2)", "cannot combine"),
        ("spirv.int32x2(1, 2) * 0.5", "cannot combine"),
        ("spirv.float32x2(1, 2) & 1", "needs a vector of Integer"),
        ("a[0] = spirv.int32x2(1, 2).z", "'z'"),
    ],
)
def test_refusals(body, problem):
    with pytest.raises(spirv.CompileError, match=problem):
        launch(body, a=np.zeros(1))


def test_a_shuffle_moves_a_whole_vector():
    @spirv.jit
    def swap_neighbours(a):
        items, lane = a.view(spirv.int16x3), spirv.laneid
        items[lane] = spirv.shfl_xor_sync(-1, items[lane], 1)

    a = np.arange(96, dtype=np.int16)
    swap_neighbours[1, 32](a)
    assert (a == np.arange(96).reshape(16, 2, 3)[:, ::-1].ravel()).all()
