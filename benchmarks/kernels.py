"""The workloads, written as they would be for numba.cuda."""

import math

import numpy as np
from numba import float32, int32, uint32

from numba_spirv import cuda

TILE = 16
THREADS = 256
WARP = 32
ALL_LANES = 0xFFFFFFFF


@cuda.jit
def axpy(alpha, x, y, out):
    i = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
    if i < out.size:
        out[i] = alpha * x[i] + y[i]


@cuda.jit
def grid_stride(x, y, out):
    for i in range(cuda.grid(1), out.shape[0], cuda.gridsize(1)):
        out[i] = x[i] * y[i]


@cuda.jit(device=True)
def normal_cdf(d):
    k = float32(1.0) / (float32(1.0) + float32(0.2316419) * abs(d))
    series = float32(-1.821255978) + k * float32(1.330274429)
    series = float32(-0.356563782) + k * (float32(1.781477937) + k * series)
    series = k * (float32(0.31938153) + k * series)
    tail = float32(0.3989422804) * math.exp(float32(-0.5) * d * d) * series
    return float32(1.0) - tail if d > 0 else tail


@cuda.jit
def black_scholes(spot, strike, years, rate, volatility, call):
    i = cuda.grid(1)
    if i >= call.shape[0]:
        return
    spread = volatility * math.sqrt(years[i])
    drift = (rate + float32(0.5) * volatility * volatility) * years[i]
    d = (math.log(spot[i] / strike[i]) + drift) / spread
    discounted = strike[i] * math.exp(-rate * years[i])
    call[i] = spot[i] * normal_cdf(d) - discounted * normal_cdf(d - spread)


@cuda.jit
def stencil_1d(a, out):
    i = cuda.grid(1)
    if 0 < i < a.size - 1:
        out[i] = (a[i - 1] + a[i] + a[i + 1]) * float32(1 / 3)


@cuda.jit
def stencil_2d(a, out):
    j, i = cuda.grid(2)
    rows, columns = a.shape
    if i >= 1 and i < rows - 1 and j >= 1 and j < columns - 1:
        out[i, j] = float32(0.2) * (a[i, j] + a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1])


@cuda.jit
def matmul(a, b, out):
    a_tile = cuda.shared.array((TILE, TILE), float32)
    b_tile = cuda.shared.array((TILE, TILE), float32)
    column, row = cuda.grid(2)
    tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0.0)
    for tile in range((a.shape[1] + TILE - 1) // TILE):
        a_tile[ty, tx] = 0
        b_tile[ty, tx] = 0
        if row < a.shape[0] and tx + tile * TILE < a.shape[1]:
            a_tile[ty, tx] = a[row, tx + tile * TILE]
        if column < b.shape[1] and ty + tile * TILE < b.shape[0]:
            b_tile[ty, tx] = b[ty + tile * TILE, column]
        cuda.syncthreads()
        for k in range(TILE):
            total += a_tile[ty, k] * b_tile[k, tx]
        cuda.syncthreads()
    if row < out.shape[0] and column < out.shape[1]:
        out[row, column] = total


@cuda.jit
def reduction(a, sums):
    partial = cuda.shared.array(THREADS, float32)
    t, i = cuda.threadIdx.x, cuda.grid(1)
    partial[t] = a[i] if i < a.size else float32(0.0)
    cuda.syncthreads()
    step = cuda.blockDim.x // 2
    while step > 0:
        if t < step:
            partial[t] += partial[t + step]
        cuda.syncthreads()
        step //= 2
    if t == 0:
        sums[cuda.blockIdx.x] = partial[0]


@cuda.jit
def scan(a, out):
    running = cuda.shared.array(THREADS, float32)
    t, i = cuda.threadIdx.x, cuda.grid(1)
    running[t] = a[i] if i < a.size else float32(0.0)
    cuda.syncthreads()
    offset = 1
    while offset < cuda.blockDim.x:
        earlier = float32(0.0)
        if t >= offset:
            earlier = running[t - offset]
        cuda.syncthreads()
        running[t] += earlier
        cuda.syncthreads()
        offset *= 2
    if i < a.size:
        out[i] = running[t]


@cuda.jit
def histogram(data, counts):
    bins = cuda.shared.array(256, int32)
    t = cuda.threadIdx.x
    bins[t] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), data.size, cuda.gridsize(1)):
        cuda.atomic.add(bins, data[i], 1)
    cuda.syncthreads()
    cuda.atomic.add(counts, t, bins[t])


@cuda.jit
def nbody(position, mass, acceleration):
    i = cuda.grid(1)
    if i >= position.shape[0]:
        return
    here = position[i]
    ax = ay = az = float32(0.0)
    for j in range(position.shape[0]):
        there = position[j]
        dx, dy, dz = there[0] - here[0], there[1] - here[1], there[2] - here[2]
        squared = dx * dx + dy * dy + dz * dz + float32(0.01)
        pull = mass[j] / (squared * math.sqrt(squared))
        ax += dx * pull
        ay += dy * pull
        az += dz * pull
    result = acceleration[i]
    result[0], result[1], result[2] = ax, ay, az


@cuda.jit
def nbody_rows(position, mass, acceleration):
    """The same in array expressions, which numba.cuda refuses."""
    i = cuda.grid(1)
    if i >= position.shape[0]:
        return
    total = np.zeros(3, np.float32)
    for j in range(position.shape[0]):
        d = position[j] - position[i]
        squared = np.sum(d**2) + float32(0.01)
        total += d * (mass[j] / (squared * math.sqrt(squared)))
    acceleration[i] = total


@cuda.jit
def spmv(starts, columns, values, x, y):
    row = cuda.grid(1)
    if row < y.size:
        total = float32(0.0)
        for k in range(starts[row], starts[row + 1]):
            total += values[k] * x[columns[k]]
        y[row] = total


@cuda.jit
def distances(a, b, out):
    j, i = cuda.grid(2)
    if i < a.shape[0] and j < b.shape[0]:
        total = float32(0.0)
        for k in range(a.shape[1]):
            total += (a[i, k] - b[j, k]) ** 2
        out[i, j] = math.sqrt(total)


@cuda.jit(device=True)
def squared_distance(p, q):
    total = float32(0.0)
    for k in range(len(p)):
        difference = p[k] - q[k]
        total += difference * difference
    return total


@cuda.jit
def kmeans(points, centres, labels):
    i = cuda.grid(1)
    if i < points.shape[0]:
        nearest, shortest = 0, float32(math.inf)
        for c in range(centres.shape[0]):
            distance = squared_distance(points[i], centres[c])
            if distance < shortest:
                nearest, shortest = c, distance
        labels[i] = nearest


@cuda.jit
def sliding_window(a, width, out):
    i = cuda.grid(1)
    if i < out.size:
        total = float32(0.0)
        for value in a[i : i + width]:
            total += value
        out[i] = total / float32(width)


@cuda.jit
def vector_copy(a, out):
    source, target = a.view(cuda.float32x4), out.view(cuda.float32x4)
    i = cuda.grid(1)
    if i < target.size:
        target[i] = source[i]


@cuda.jit(fastmath=True)
def register_gemm(a, b, out):
    """A block of 256 makes a 128 x 128 tile, of which each thread holds 8 x 8 in registers."""
    a_tile = cuda.shared.array((16, 128), float32)
    b_tile = cuda.shared.array((16, 128), float32)
    totals = cuda.local.array((8, 8), float32)
    t = cuda.threadIdx.x
    ty, tx = t // 16, t % 16
    top, left = cuda.blockIdx.y * 128, cuda.blockIdx.x * 128
    for i in range(8):
        for j in range(8):
            totals[i, j] = 0
    for start in range(0, a.shape[1], 16):
        for e in range(t, 2048, 256):
            a_tile[e % 16, e // 16] = a[top + e // 16, start + e % 16]
            b_tile[e // 128, e % 128] = b[start + e // 128, left + e % 128]
        cuda.syncthreads()
        for k in range(16):
            for i in range(8):
                for j in range(8):
                    totals[i, j] += a_tile[k, ty * 8 + i] * b_tile[k, tx + j * 16]
        cuda.syncthreads()
    for i in range(8):
        for j in range(8):
            out[top + ty * 8 + i, left + tx + j * 16] = totals[i, j]


@cuda.jit
def softmax(a, out):
    """A warp takes a row."""
    row, lane = cuda.grid(1) // WARP, cuda.threadIdx.x % WARP
    if row >= a.shape[0]:
        return
    largest = float32(-math.inf)
    for j in range(lane, a.shape[1], WARP):
        largest = max(largest, a[row, j])
    for distance in (16, 8, 4, 2, 1):
        largest = max(largest, cuda.shfl_xor_sync(ALL_LANES, largest, distance))
    total = float32(0.0)
    for j in range(lane, a.shape[1], WARP):
        power = math.exp(a[row, j] - largest)
        out[row, j] = power
        total += power
    for distance in (16, 8, 4, 2, 1):
        total += cuda.shfl_xor_sync(ALL_LANES, total, distance)
    for j in range(lane, a.shape[1], WARP):
        out[row, j] /= total


@cuda.jit
def radix_pass(keys, shift, starts, out):
    """The stable scatter by a digit of 4 bits. `starts` says where each block puts each digit."""
    counts = cuda.shared.array((THREADS // WARP, 16), int32)
    t = cuda.threadIdx.x
    warp, lane = t // WARP, t % WARP
    if lane < 16:
        counts[warp, lane] = 0
    cuda.syncthreads()
    key = keys[cuda.grid(1)]
    digit = (key >> shift) & 15
    alike = uint32(ALL_LANES)
    for bit in range(4):
        is_set = (digit >> bit) & 1
        votes = cuda.ballot_sync(ALL_LANES, is_set)
        alike = uint32(alike & (votes if is_set else ~votes))
    rank = cuda.popc(uint32(alike & cuda.lanemask_lt()))
    if rank == 0:
        counts[warp, digit] = cuda.popc(alike)
    cuda.syncthreads()
    if t < 16:
        place = starts[cuda.blockIdx.x, t]
        for w in range(THREADS // WARP):
            count = counts[w, t]
            counts[w, t] = place
            place += count
    cuda.syncthreads()
    out[counts[warp, digit] + rank] = key


@cuda.jit
def stencil_3d(a, out):
    k, j, i = cuda.grid(3)
    if 0 < i < a.shape[0] - 1 and 0 < j < a.shape[1] - 1 and 0 < k < a.shape[2] - 1:
        around = a[i - 1, j, k] + a[i + 1, j, k] + a[i, j - 1, k] + a[i, j + 1, k]
        out[i, j, k] = 0.4 * a[i, j, k] + 0.1 * (around + a[i, j, k - 1] + a[i, j, k + 1])
