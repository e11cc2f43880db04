"""Kernels that between them use every feature of the language. They are compiled, never run."""

import cmath
import enum
import math

import ml_dtypes
import numba
import numpy as np
from numba import float32, int32, int64, uint8, uint32, uint64

from numba_spirv import spirv
from numba_spirv.library import random

#: By name: a kernel, and the arguments of an ordinary launch.
CORPUS = {}


def ones(dtype, rank=1):
    return np.ones((4,) * rank, dtype)


def case(*arguments, **options):
    def register(function):
        CORPUS[function.__name__] = spirv.jit(function, fp64="auto", **options), arguments
        return function

    return register


@case(ones("i1"), ones("u2"), ones("i4"), ones("i8"), ones("u8"), ones("?"), 3, True)
def integers(a, b, c, d, e, flags, n, flag):
    i = spirv.grid(1)
    a[i] = a[i] // a[0] + a[i] % a[1] + abs(a[i]) + (b[i] >> a[2])
    c[i] = divmod(c[i], c[0])[1] + c[i] ** 3 + min(c[i], c[1], 7) + (c[i] << c[2])
    d[i] = d[i] // n + d[i] % n + d[i] ** n + max(d[i], n) + (~d[i] ^ n | 5)
    e[i] = e[i] // e[0] + e[i] % uint64(10) + spirv.brev(e[i])
    b[i] = spirv.popc(d[i]) + spirv.clz(c[i]) + spirv.ffs(e[i]) + spirv.selp(flag, b[0], b[1])
    flags[i] = flags[i] and not flag


def _math(a, whole, scale):
    i = spirv.grid(1)
    x, y = a[i], a[0] * scale
    a[1] = math.sin(x) + math.cos(x) + math.tan(x) + math.asin(x) + math.acos(x) + math.atan2(x, y)
    a[2] = math.sinh(x) + math.cosh(x) + math.tanh(x) + math.asinh(x) + math.acosh(x)
    a[3] = math.exp(x) + math.expm1(x) + math.log(x) + math.log1p(x) + math.log2(x) + math.log10(x)
    a[4] = math.erf(x) + math.erfc(x) + math.gamma(x) + math.lgamma(x) + math.hypot(x, y)
    a[5] = x**y + x // y + x % y + math.fmod(x, y) + math.remainder(x, y) + math.copysign(x, y)
    a[6] = math.frexp(x)[0] + math.modf(x)[1] + math.ldexp(x, whole[0]) + round(x, 2) + math.sqrt(x)
    a[7] = spirv.fma(x, y, x) + spirv.cbrt(x) + min(x, y) + math.atanh(x) + math.nextafter(x, y)
    whole[i] = round(x) + math.floor(x) + math.ceil(y) + int(x) + math.isnan(x) + math.isinf(y)


for _name, _dtype, _options in [
    ("math32", np.float32, {}),
    ("math64", np.float64, {}),
    ("fast_math", np.float32, {"fastmath": True}),
]:
    CORPUS[_name] = spirv.jit(_math, **_options), (ones(_dtype), ones("i8"), _dtype(2))


@case(ones("f2"), ones(ml_dtypes.bfloat16), ones("f8"), np.float16(2))
def short_floats(half, brain, wide, scale):
    i, fp16 = spirv.grid(1), spirv.fp16
    half[i] = fp16.hfma(half[i], scale, fp16.hsin(half[0])) + fp16.hmax(half[1], wide[i])
    brain[i] = brain[i] * brain[0] + spirv.bfloat16(wide[i])


@case(ones("c8"), ones("c16"), 1j)
def complex_numbers(single, double, z):
    i = spirv.grid(1)
    x = single[i]
    single[i] = x * single[0] / x.conjugate() + abs(x) + cmath.exp(x) + cmath.sqrt(x) + x**x
    double[i] = cmath.log(double[i]) * z + cmath.phase(z)


class Colour(enum.IntEnum):
    RED = 1
    BLUE = 2


TABLE, LARGE_TABLE = np.arange(12, dtype=np.float32).reshape(3, 4), np.arange(40_000.0)
PACKED = np.dtype([("tag", "u1"), ("mass", "f8"), ("at", "f4", (3,)), ("name", "S4")])


@case(ones(PACKED), ones("M8[s]"), ones("m8[ms]"), (ones("f4"), (2, 0.5)), Colour.RED)
def records_dates_and_constants(bodies, dates, spans, nested, colour):
    i = spirv.grid(1)
    out, (count, weight) = nested
    bodies[i].at[1] = bodies[i].mass * weight + spirv.const.array_like(TABLE)[count, i % 4]
    bodies[0] = bodies[i]
    spans[i] = (dates[i] - dates[0]) + spans[i] * count
    out[i] = LARGE_TABLE[i] if colour == Colour.BLUE else bodies[i].tag


@case(ones("S5"), ones("U3"), ones("i8"))
def characters(raw, text, out):
    i = spirv.grid(1)
    out[i] = len(raw[i]) + (text[i] < text[0]) + (raw[i] == b"abc") + raw[i][0]
    text[i] = "xyz"
    print(f"thread {i}")


@numba.njit
def _every_other(row):
    return row[::-2]


@spirv.jit(device=True)
def _total(values):
    total = float32(0)
    for n, x in enumerate(values):
        total += x * float32(n)
    return total


@case(ones("f4", 3), ones("f4", 2).T, ones("u1"), ones("f4")[::2], 2)
def views_and_loops(cube, matrix, raw, out, n):
    i = spirv.grid(1)
    own, tile = spirv.local.array((2, 4), float32), spirv.shared.array(8, float32)
    own[:] = cube[i, :2, :]
    tile[1:] = tile[:-1]
    chosen = own[1] if n > i else (tile[2:6] if n else cube[0, 1])
    out[i] = _total(chosen) + _total(_every_other(matrix[..., n])) + raw[n:].view(np.float32)[i]
    for x, y in zip(cube.reshape(-1, 8).T[n], matrix.flat):
        if x > y:
            break
        out[-1] += x
    else:
        while n > 0:
            n -= 1
            out[n] = (1.5, 2.5, 3.5)[n % 3]


@case(ones("f4", 2), ones("i4"), ones("f4"))
def reductions_and_ufuncs(matrix, whole, out):
    row = matrix[spirv.grid(1)]
    np.add(row, out, out)
    out[0] = row.sum() + row.max() + row.mean() + whole.min() + np.sqrt(row[0]) + np.sign(row[1])
    row += np.broadcast_to(out[:1], row.shape)
    whole[0] = row.argmax() + np.gcd(whole[1], whole[2]) + whole.any() + math.isclose(out[0], 1)


@case(ones("f4"), ones("i2"))
def vectors(a, short):
    i = spirv.grid(1)
    quads = a.view(spirv.float32x4)
    quads[i] = quads[i] * quads[0] + spirv.float32x4(1, 2, 3, a[0])
    three = spirv.int16x3(short[0], short[1], short[2])
    short[i] = (three + three).z + spirv.float64x2(a[0], 1).x


def _atomics_on(dtype):
    is_integer = np.dtype(dtype).kind != "f"

    @spirv.jit(device=True)
    def arithmetic(a, i, x):
        atomic = spirv.atomic
        a[0] = atomic.add(a, i, x) + atomic.sub(a, i, x) + atomic.exch(a, i, x)
        a[1] = atomic.max(a, i, x) + atomic.min(a, i, x) + atomic.nanmax(a, i, x)

    @spirv.jit(device=True)
    def bitwise(a, i, x):
        atomic = spirv.atomic
        arithmetic(a, i, x)
        a[2] = atomic.and_(a, i, x) + atomic.or_(a, i, x) + atomic.xor(a, i, x)
        a[3] = atomic.inc(a, i, x) + atomic.dec(a, i, x) + atomic.cas(a, i, x, a[0])

    update = bitwise if is_integer else arithmetic

    def atomics(a, x):
        i, tile = spirv.threadIdx.x, spirv.shared.array(64, dtype)
        update(a, i, x)
        update(tile, i, x)
        spirv.atomic.add(a[1:] if x else tile[2:], i, x)
        a[i] = tile[i + 1]

    return spirv.jit(atomics), (ones(dtype), dtype(1))


for _dtype in (np.uint32, np.uint64, np.float32, np.float64):
    CORPUS[f"atomics_{_dtype.__name__}"] = _atomics_on(_dtype)


@case(ones("i4"), ones("f4"))
def lock(mutex, total):
    while spirv.atomic.compare_and_swap(mutex, 0, 1) != 0:
        spirv.nanosleep(10)
    total[0] += float32(1)
    spirv.threadfence()
    spirv.atomic.exch(mutex, 0, 0)
    spirv.threadfence_block()
    spirv.threadfence_system()


@case(ones("i4"))
def uniform_barriers(a):
    i = spirv.threadIdx.x
    dynamic = spirv.shared.array(0, uint8)
    words = dynamic[4:].view(int32)
    words[i] = a[i]
    a[i] = spirv.syncthreads_count(a[i]) + spirv.syncthreads_and(i) + spirv.syncthreads_or(i)
    a[i] += words[-1 - i]


@case(ones("f4"), 3)
def grid_barriers(a, n):
    i, grid = spirv.grid(1), spirv.cg.this_grid()
    if i >= n:
        return
    old, new = spirv.shared.array(64, float32), spirv.shared.array(0, float32)
    own = spirv.local.array(4, float32)
    while a[0] > 0:
        own[i % 4] = new[i % 64] = old[0] + a[i]
        grid.sync()
        old, new = new, old
        a[i] = own[n % 4]
        grid.sync()


@spirv.jit(device=True)
def _later_unless_less(x, y):
    return x if x[0] > y[0] else y


@case(ones("f4"), ones("i8"))
def block_collectives(a, whole):
    i, block = spirv.grid(1), spirv.block
    a[i] = block.sum(a[i]) + block.broadcast(block.min(a[i]), 3)
    if whole[i] < 0:
        return
    whole[i] = block.exclusive_sum(i % 3 == 0) + block.reduce((a[i], i), _later_unless_less)[1]
    a[i] = block.inclusive_scan(a[i], max)


@case(ones("f4"), ones("i8"))
def warp_collectives(a, whole):
    i, warp = spirv.grid(1), spirv.warp
    a[i] = warp.inclusive_sum(warp.max(a[i])) + warp.broadcast(a[i], whole[0])
    whole[i] = warp.exclusive_scan((a[i], i), _later_unless_less, (0, -1))[1]


@case(ones("f4"), 3)
def divergent_barriers(a, n):
    i, tile = spirv.threadIdx.x, spirv.shared.array(256, float32)
    if i >= n:
        return
    tile[i] = a[i]
    step = spirv.syncthreads_count(i)
    while i < step:
        tile[i] += tile[i + step] + spirv.shfl_down_sync(-1, tile[i], 1)
        spirv.syncthreads()
        step //= 2
    a[i] = tile[i]


@case(ones("f8"), ones("i8"), ones("u4"))
def warps(real, whole, out):
    x, y, _ = spirv.grid(3)
    z = spirv.blockIdx.z * spirv.blockDim.z + spirv.gridDim.z
    i, full = x + y * spirv.gridsize(2)[0] + z + spirv.laneid, uint32(0xFFFFFFFF)
    real[i] = spirv.shfl_sync(full, real[i], 3) + spirv.shfl_up_sync(full, float32(real[0]), 1)
    whole[i] = spirv.shfl_xor_sync(full, whole[i], spirv.warpsize // 2)
    spirv.syncwarp()
    out[i] = spirv.ballot_sync(full, x) & spirv.activemask() | spirv.lanemask_lt()
    out[0] = spirv.all_sync(full, y) + spirv.any_sync(full, x) + spirv.eq_sync(full, i)
    out[1] = spirv.match_any_sync(full, whole[i]) + spirv.match_all_sync(full, out[i])[0]


@case(ones("f2", 2), ones("u1", 2), ones("f4", 2))
def matrix_tiles(halves, octets, out):
    matrix, shared = spirv.matrix, spirv.shared.array((16, 16), float32)
    x, y = matrix.load(halves, (16, 16)), matrix.load(octets.T, (16, 16))
    counts = matrix.mma(y, y.astype(np.int8), matrix.full((16, 16), int32(0)))
    matrix.store(shared, matrix.mma(x, matrix.load(halves[1:], (16, 16)), counts * 0.5))
    z = matrix.load(shared.T, (16, 16))
    matrix.store(out, matrix.mma(z, math.exp(z), z))


@case(ones("i4"))
def lanes_that_wait_meet_and_run_in_step(a):
    s, t = spirv.shared.array(64, int32), spirv.threadIdx.x
    while a[0] != t:
        pass
    s[t] = spirv.shfl_xor_sync(-1, t, 1) if t % 2 else spirv.shfl_xor_sync(-1, a[1], 1)
    a[0] = s[t ^ 1]


@case(ones("f4", 2), ones("i4"), debug=True)
def checks_and_printing(a, whole):
    i = spirv.grid(1)
    assert whole[i] > 0, "not positive"
    if a[i, 0] < 0:
        raise ValueError("negative")
    print("thread", i, a[i, whole[0] // whole[i]], i > 2)
    spirv.syncthreads()


@spirv.jit("int64(int64)", device=True)
def _factorial(n):
    return int64(1) if n < 2 else n * _factorial(n - 1)


@case(ones("i8"))
def recursion(a):
    a[0] = _factorial(a[1])


@case(np.zeros(4, random.xoroshiro128p_dtype), ones("f4"))
def random_numbers(states, out):
    i = spirv.grid(1)
    out[i] = random.xoroshiro128p_normal_float32(states, i)
    out[i] += random.xoroshiro128p_uniform_float64(states, i)


@case(ones("f4"), ones("i4"), ones("i8"))
def libdevice(a, whole, long):
    lib, x = spirv.libdevice, a[spirv.grid(1)]
    a[0] = lib.erfinvf(x) + lib.normcdff(x) + lib.j0f(x) + lib.sincospif(x)[0] + lib.rcbrtf(x)
    a[1] = lib.fadd_rd(x, a[1]) + lib.fast_powf(x, x) + lib.remquof(x, a[2])[0] + lib.saturatef(x)
    whole[0] = lib.float2int_ru(x) + lib.mulhi(whole[0], 3) + lib.byte_perm(whole[0], 5, whole[1])
    long[0] = lib.umul64hi(long[0], long[1]) + lib.double_as_longlong(x) + lib.ilogbf(x)


@numba.njit
def _unit(v):
    return v / np.linalg.norm(v)


@case(ones("f4", 2), ones("f4", 2), ones("f4"))
def array_expressions(p, v, out):
    i = spirv.grid(1)
    d = _unit(p[i] - p[0])
    out[i], out[0] = np.sum(d**2), np.abs(d).max()
    v[i] += np.where(d > 0, d, float32(0)) + p @ p[i] - p.mean(axis=0)
    state = np.zeros(3, np.float32)
    for k in range(len(p)):
        state = state * float32(0.5) + np.cross(p[k, :3], state)
    v[0, :3] = state


@case(ones("f4", 2), ones("f4"))
def small_linear_algebra(m, x):
    x[:] = np.linalg.solve(m, x)
    m[:] = np.linalg.inv(m) * np.linalg.det(m)
    m[spirv.grid(1)].sort()
    x[0] = np.linalg.norm(m, 1) + np.interp(x[0], m[0], np.flip(m[1])) + np.allclose(m[0], x)


@case(ones("f4", 2), ones("i4"))
def masks_and_index_arrays(m, indices):
    row = m[spirv.grid(1)]
    row[indices] = row[row > 0].sum() + sorted((row[0], row[1], row[2]))[1]


class _Settings:
    WEIGHTS = [0.25, 0.5, 1]  # noqa: RUF012


@case(ones("f4"), ones("c8"))
def constant_python(a, z):
    i = spirv.grid(1)
    a[i] = sum(a[k] * _Settings.WEIGHTS[k] for k in range(3)) + max([x for x in a if x > 0])
    spirv.atomic.cas(a, 0, a[1], math.sqrt(spirv.float32x2(a[2], a[3]))[i])
    spirv.atomic.add(z, 0, z[1])
    print(f"{a[0]:.2f}", a[:2] * 2)


@case(ones("f4"))
def cache_hints_and_bfloat16_bits(a):
    i = spirv.grid(1)
    spirv.stcg(a, i, spirv.ldca(a, 0) + spirv.ldcg(a, 1))
    spirv.stcs(a, i + 1, spirv.ldcs(a, 2) + spirv.ldcv(a, 3))
    spirv.stwb(a, i + 2, spirv.ldlu(a, 4))
    spirv.stwt(a, i + 3, spirv.bf16.bfloat16_as_int16(spirv.bf16.float32_to_bfloat16_rz(a[i])))
