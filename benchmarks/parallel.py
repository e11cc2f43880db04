"""The workloads as a user with no GPU would write them: `numba.njit(parallel=True)`."""

import math

import numpy as np
from numba import float32, njit, prange

from benchmarks import kernels

on_all_cores = njit(parallel=True, error_model="numpy")
normal_cdf = njit(kernels.normal_cdf.py_func, error_model="numpy")
squared_distance = njit(kernels.squared_distance.py_func)


@on_all_cores
def axpy(alpha, x, y, out):
    for i in prange(out.size):
        out[i] = alpha * x[i] + y[i]


@on_all_cores
def grid_stride(x, y, out):
    for i in prange(out.size):
        out[i] = x[i] * y[i]


@on_all_cores
def black_scholes(spot, strike, years, rate, volatility, call):
    growth = rate + float32(0.5) * volatility * volatility
    for i in prange(call.size):
        spread = volatility * math.sqrt(years[i])
        d = (math.log(spot[i] / strike[i]) + growth * years[i]) / spread
        paid = strike[i] * math.exp(-rate * years[i]) * normal_cdf(d - spread)
        call[i] = spot[i] * normal_cdf(d) - paid


@on_all_cores
def stencil_1d(a, out):
    out[1:-1] = (a[:-2] + a[1:-1] + a[2:]) * float32(1 / 3)


@on_all_cores
def stencil_2d(a, out):
    for i in prange(1, a.shape[0] - 1):
        above, row, below = a[i - 1], a[i], a[i + 1]
        for j in range(1, a.shape[1] - 1):
            out[i, j] = float32(0.2) * (row[j] + above[j] + below[j] + row[j - 1] + row[j + 1])


@on_all_cores
def matmul(a, b, out):
    for i in prange(a.shape[0]):
        out[i] = 0
        for k in range(a.shape[1]):
            factor = a[i, k]
            for j in range(b.shape[1]):
                out[i, j] += factor * b[k, j]


@on_all_cores
def reduction(a, sums):
    for block in prange(sums.size):
        total = float32(0.0)
        for value in a[256 * block : 256 * (block + 1)]:
            total += value
        sums[block] = total


@on_all_cores
def scan(a, out):
    for block in prange(a.size // 256):
        total = float32(0.0)
        for i in range(256 * block, 256 * (block + 1)):
            total += a[i]
            out[i] = total


@on_all_cores
def histogram(data, counts):
    parts = np.zeros((16, 256), np.int32)
    length = -(-data.size // 16)
    for part in prange(16):
        for value in data[part * length : (part + 1) * length]:
            parts[part, value] += 1
    counts[:] = parts.sum(axis=0)


@on_all_cores
def nbody(position, mass, acceleration):
    for i in prange(mass.size):
        x, y, z = position[i]
        ax = ay = az = float32(0.0)
        for j in range(mass.size):
            dx, dy, dz = position[j, 0] - x, position[j, 1] - y, position[j, 2] - z
            squared = dx * dx + dy * dy + dz * dz + float32(0.01)
            pull = mass[j] / (squared * math.sqrt(squared))
            ax, ay, az = ax + dx * pull, ay + dy * pull, az + dz * pull
        acceleration[i] = ax, ay, az


nbody_rows = nbody


@on_all_cores
def spmv(starts, columns, values, x, y):
    for row in prange(y.size):
        total = float32(0.0)
        for k in range(starts[row], starts[row + 1]):
            total += values[k] * x[columns[k]]
        y[row] = total


@on_all_cores
def distances(a, b, out):
    for i in prange(len(a)):
        for j in range(len(b)):
            out[i, j] = math.sqrt(squared_distance(a[i], b[j]))


@on_all_cores
def kmeans(points, centres, labels):
    for i in prange(len(points)):
        shortest = np.inf
        for c in range(len(centres)):
            distance = squared_distance(points[i], centres[c])
            if distance < shortest:
                labels[i], shortest = c, distance


@on_all_cores
def sliding_window(a, width, out):
    for i in prange(out.size):
        total = float32(0.0)
        for k in range(width):
            total += a[i + k]
        out[i] = total / float32(width)


@on_all_cores
def vector_copy(a, out):
    for i in prange(out.size):
        out[i] = a[i]


@njit(parallel=True, fastmath=True)
def register_gemm(a, b, out):
    """Four rows at once, which share each load of `b`."""
    for quad in prange(a.shape[0] // 4):
        i = 4 * quad
        out[i : i + 4] = 0
        first, second, third, fourth = out[i], out[i + 1], out[i + 2], out[i + 3]
        for k in range(a.shape[1]):
            p, q, r, s, row = a[i, k], a[i + 1, k], a[i + 2, k], a[i + 3, k], b[k]
            for j in range(row.size):
                value = row[j]
                first[j] += p * value
                second[j] += q * value
                third[j] += r * value
                fourth[j] += s * value


@on_all_cores
def softmax(a, out):
    for i in prange(len(a)):
        row, result = a[i], out[i]
        largest, total = float32(-np.inf), float32(0.0)
        for value in row:
            largest = max(largest, value)
        for j in range(row.size):
            result[j] = math.exp(row[j] - largest)
            total += result[j]
        for j in range(row.size):
            result[j] /= total


@on_all_cores
def radix_pass(keys, shift, starts, out):
    """A part's keys of one digit follow each other, so it needs only its first block's starts."""
    blocks = -(-len(starts) // 16)
    for part in prange(-(-len(starts) // blocks)):
        places = starts[part * blocks].copy()
        for key in keys[256 * part * blocks : 256 * (part + 1) * blocks]:
            digit = (key >> shift) & 15
            out[places[digit]] = key
            places[digit] += 1


@on_all_cores
def stencil_3d(a, out):
    for i in prange(1, a.shape[0] - 1):
        for j in range(1, a.shape[1] - 1):
            row, result = a[i, j], out[i, j]
            front, back, above, below = a[i - 1, j], a[i + 1, j], a[i, j - 1], a[i, j + 1]
            for k in range(1, row.size - 1):
                around = front[k] + back[k] + above[k] + below[k]
                result[k] = 0.4 * row[k] + 0.1 * (around + row[k - 1] + row[k + 1])
