"""Times numba-dpex beside the twins, in an interpreter that has it, and prints JSON.

Only the workloads in `KERNELS` have a form for it.
"""

import json
import math
import sys

import dpnp
import numba_dpex as dpex
import numpy as np
from numba import float32
from numba_dpex import kernel_api as api

from benchmarks import twins
from benchmarks.problems import PROBLEMS
from benchmarks.timing import interleave


@dpex.kernel
def axpy(item, alpha, x, y, out):
    i = item.get_global_id(0)
    if i < out.size:
        out[i] = alpha * x[i] + y[i]


@dpex.kernel
def grid_stride(item, x, y, out):
    for i in range(item.get_global_id(0), out.size, item.get_global_range(0)):
        out[i] = x[i] * y[i]


@dpex.kernel
def stencil_1d(item, a, out):
    i = item.get_global_id(0)
    if 0 < i < a.size - 1:
        out[i] = float32(1 / 3) * (a[i - 1] + a[i] + a[i + 1])


@dpex.kernel
def stencil_2d(item, a, out):
    i, j = item.get_global_id(0), item.get_global_id(1)
    if 0 < i < a.shape[0] - 1 and 0 < j < a.shape[1] - 1:
        out[i, j] = (a[i, j] + a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1]) * float32(0.2)


@dpex.kernel
def matmul(item, a, b, out, a_tile, b_tile):
    row, column = item.get_global_id(0), item.get_global_id(1)
    ty, tx = item.get_local_id(0), item.get_local_id(1)
    total = float32(0.0)
    for start in range(0, a.shape[1], 16):
        in_a = row < a.shape[0] and start + tx < a.shape[1]
        in_b = column < b.shape[1] and start + ty < b.shape[0]
        a_tile[ty, tx] = a[row, start + tx] if in_a else float32(0.0)
        b_tile[ty, tx] = b[start + ty, column] if in_b else float32(0.0)
        api.group_barrier(item.get_group())
        for k in range(16):
            total += a_tile[ty, k] * b_tile[k, tx]
        api.group_barrier(item.get_group())
    if row < out.shape[0] and column < out.shape[1]:
        out[row, column] = total


@dpex.kernel
def reduction(item, a, sums, partial):
    t, i, group = item.get_local_id(0), item.get_global_id(0), item.get_group()
    partial[t] = a[i] if i < a.size else float32(0.0)
    api.group_barrier(group)
    step = item.get_local_range(0) // 2
    while step > 0:
        if t < step:
            partial[t] += partial[t + step]
        api.group_barrier(group)
        step //= 2
    if t == 0:
        sums[group.get_group_id(0)] = partial[0]


@dpex.kernel
def spmv(item, starts, columns, values, x, y):
    row = item.get_global_id(0)
    if row < y.size:
        dot = float32(0.0)
        for k in range(starts[row], starts[row + 1]):
            dot += values[k] * x[columns[k]]
        y[row] = dot


@dpex.kernel
def distances(item, a, b, out):
    i, j = item.get_global_id(0), item.get_global_id(1)
    if i < a.shape[0] and j < b.shape[0]:
        squares = float32(0.0)
        for k in range(a.shape[1]):
            difference = a[i, k] - b[j, k]
            squares += difference * difference
        out[i, j] = math.sqrt(squares)


#: With the shapes of their shared arrays, which numba-dpex takes as arguments.
KERNELS = {
    "axpy": (axpy, []),
    "grid_stride": (grid_stride, []),
    "stencil_1d": (stencil_1d, []),
    "stencil_2d": (stencil_2d, []),
    "matmul": (matmul, [(16, 16), (16, 16)]),
    "reduction": (reduction, [(256,)]),
    "spmv": (spmv, []),
    "distances": (distances, []),
}


def measure(name, shrink, rounds):
    problem, (kernel, shapes) = PROBLEMS[name](shrink), KERNELS[name]
    arguments = [dpnp.asarray(x) if isinstance(x, np.ndarray) else x for x in problem.arguments]
    shared = [api.LocalAccessor(shape, dtype=np.float32) for shape in shapes]
    extent = dpex.NdRange(*(dpex.Range(*sizes) for sizes in twins.ranges(problem)))
    launchers = {"dpex": lambda: dpex.call_kernel(kernel, extent, *arguments, *shared)}
    launchers["dpex"]()
    problem.check(dpnp.asnumpy(arguments[-1]))
    launchers |= twins.launchers(arguments[-1].sycl_queue, name, problem, arguments)
    times = interleave(launchers, rounds)
    return {"dpex": times.pop("dpex"), "twin": min(times.values())}


if __name__ == "__main__":
    shrink, rounds = map(int, sys.argv[1:3])
    names = [name for name in sys.argv[3:] if name in KERNELS]
    print(json.dumps({name: measure(name, shrink, rounds) for name in names}))
