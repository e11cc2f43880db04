"""The arithmetic, vector and cooperative operations of MLIR files, against NumPy."""

import ctypes
import itertools

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

RNG = np.random.default_rng(1)
NAMES = {
    "float32": "f32",
    "float16": "f16",
    "int32": "i32",
    "int64": "i64",
    "complex64": "complex<f32>",
}


@pytest.fixture
def apply(run):
    """Each case leaves its result in %r, from %x and %y. Returns a row for each."""

    def apply(cases, x, y, **options):
        kind, out = NAMES[x.dtype.name], np.zeros((len(cases), len(x)), x.dtype)
        row, table = f"memref<{len(x)}x{kind}>", f"memref<{len(cases)}x{len(x)}x{kind}>"
        body = f"""%t = gpu.global_id x
            %x = memref.load %a[%t] : {row}
            %y = memref.load %b[%t] : {row}"""
        for number, case in enumerate(cases):
            body += f"""
                scf.execute_region {{
                  {case}
                  %row = arith.constant {number} : index
                  memref.store %r, %out[%row, %t] : {table}
                  scf.yield
                }}"""
        signature = f"(%a: {row}, %b: {row}, %out: {table})"
        run(signature, body, x, y, out, aliases=f"!t = {kind}", threads=(len(x),), **options)
        return out

    return apply


def pairs(values, dtype):
    return (np.array(column, dtype) for column in zip(*itertools.product(values, repeat=2)))


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_minimum_maximum_and_classes_of_floats(apply, dtype):
    x, y = pairs([np.nan, -np.inf, -0.0, 0.0, np.finfo(dtype).tiny / 2, 1.5], dtype)
    flag = "%f = math.{} %x : !t\n%r = arith.uitofp %f : i1 to !t".format
    cases = {
        "%r = arith.maximumf %x, %y : !t": np.maximum(x, y),
        "%r = arith.minimumf %x, %y : !t": np.minimum(x, y),
        "%r = arith.maxnumf %x, %y : !t": np.fmax(x, y),
        "%r = arith.minnumf %x, %y : !t": np.fmin(x, y),
        flag("isnan"): np.isnan(x),
        flag("isinf"): np.isinf(x),
        flag("isfinite"): np.isfinite(x),
        flag("isnormal"): x == 1.5,
    }
    out, zeros = apply(cases, x, y), (x == 0) & (y == 0)
    assert_array_equal(out, list(cases.values()))
    assert_array_equal(np.signbit(out[0, zeros]), (np.signbit(x) & np.signbit(y))[zeros])
    assert_array_equal(np.signbit(out[1, zeros]), (np.signbit(x) | np.signbit(y))[zeros])


def test_the_rest_of_math(apply):
    x, y = pairs([-2.5, -1.0, 0.5, 3.0], np.float32)
    cases = {
        "%n = arith.fptosi %y : f32 to i64\n%r = math.fpowi %x, %n : f32, i64": x ** np.trunc(y),
        "%s, %r = math.sincos %x : f32": np.cos(x),
        "%top = arith.constant 3.0 : f32\n%r = math.clampf %x to [%y, %top] : f32": x.clip(y, 3),
        "%r = math.roundeven %x : f32": np.rint(x),
        "%r = math.atan2 %x, %y : f32": np.arctan2(x, y),
        "%r = arith.remf %x, %y : f32": np.fmod(x, y),
        "%r = func.call @_Z5hypotff(%x, %y) : (f32, f32) -> f32": np.hypot(x, y),
    }
    out = apply(cases, x, y, before="func.func private @_Z5hypotff(f32, f32) -> f32")
    assert_allclose(out, list(cases.values()), rtol=1e-5)


@pytest.mark.parametrize("target", [None, "xe-hpg"])
def test_integer_and_index_operations(apply, target):
    x, y = pairs([-(2**31) + 1, -7, -1, 1, 2, 5, 2**31 - 1], np.int32)
    wide, unsigned = x.astype(np.int64), x.view(np.uint32).astype(np.uint64)
    powers = [pow(int(p), abs(int(q)), 2**32) * (q > 0 or abs(p) == 1) for p, q in zip(x, y)]

    def as_index(cast, operation):
        return f"""%p = index.{cast} %x : i32 to index
            %q = index.{cast} %y : i32 to index
            %s = index.{operation} %p, %q
            %r = index.casts %s : index to i32"""

    cases = {
        "%r = arith.floordivsi %x, %y : i32": x // y,
        "%r = arith.ceildivsi %x, %y : i32": -(-x // y),
        "%r = math.absi %x : i32": abs(x),
        "%r = math.ipowi %x, %y : i32": np.array(powers),
        "%l, %r = arith.mulsi_extended %x, %y : i32": wide * y >> 32,
        "%l, %r = arith.mului_extended %x, %y : i32": unsigned * y.view(np.uint32) >> 32,
        "%s, %c = arith.addui_extended %x, %y : i32, i1\n%r = arith.extui %c : i1 to i32": (
            unsigned + y.view(np.uint32) >> 32
        ),
        as_index("casts", "floordivs"): x // y,
        as_index("castu", "divu"): unsigned // y.view(np.uint32),
        as_index("casts", "maxs"): np.maximum(x, y),
    }
    out = apply(cases, x, y, target=target)
    assert_array_equal(out, [expected.astype(np.int32) for expected in cases.values()])


def test_complex_numbers(apply):
    x, y = pairs([1 + 2j, -0.5j, 3 - 1j], np.complex64)
    cases = {
        "%r = complex.mul %x, %y : !t": x * y,
        "%r = complex.div %x, %y : !t": x / y,
        "%r = complex.exp %x : !t": np.exp(x),
        "%k = complex.constant [1.0 : f32, -2.0 : f32] : !t\n%r = complex.add %x, %k : !t": x
        + 1
        - 2j,
        "%e = complex.eq %x, %y : !t\n%r = arith.select %e, %x, %y : !t": y,
    }
    assert_allclose(apply(cases, x, y), list(cases.values()), rtol=1e-5, atol=1e-6)


def test_sub_group_and_work_group_operations(apply):
    """The last sub-group is partial."""
    x = RNG.integers(-99, 99, 32 * 4 + 11).astype(np.int32)
    thread, y = np.arange(len(x)), np.full_like(x, 32)
    lane, first = thread % 32, thread // 32 * 32
    index = "%i = gpu.{} {}\n%r = arith.index_cast %i : index to i32".format
    shuffle = """%k = arith.constant {} : i32
        %v, %valid = gpu.shuffle {} %x, %k, %y : i32
        %r = arith.select %valid, %v, %y : i32""".format

    def reduced(reduce, group):
        return [reduce(x[group == own]) for own in group]

    cases = {
        index("lane_id", ""): lane,
        index("subgroup_id", ": index"): thread // 32,
        index("num_subgroups", ": index"): [5] * len(x),
        index("subgroup_size", ": index"): y,
        shuffle(3, "up"): np.where(lane >= 3, np.roll(x, 3), 32),
        shuffle(4, "idx"): x[first + 4],
        "%r = gpu.subgroup_broadcast %x, first_active_lane : i32": x[first],
        "%r = gpu.subgroup_reduce add %x : (i32) -> i32": reduced(sum, first),
        "%r = gpu.subgroup_reduce maxsi %x cluster(size = 4, stride = 2) : (i32) -> i32": reduced(
            max, thread & ~6
        ),
        "%r = gpu.all_reduce minsi %x {} : (i32) -> i32": [x.min()] * len(x),
        """%r = gpu.all_reduce %x { ^body(%p: i32, %q: i32):
          %s = arith.addi %p, %q : i32
          gpu.yield %s : i32 } : (i32) -> i32""": [x.sum()] * len(x),
    }
    assert_array_equal(apply(cases, x, y), list(cases.values()))


@pytest.mark.parametrize("threads", [(3, 50), (2000,), (1,)])
def test_all_reduce_in_a_work_group_of_any_shape(build, launch, queue, threads):
    if np.prod(threads) > queue.sycl_device.max_work_group_size:
        pytest.skip("only the CPU device has work-groups this large")
    binary = build("""gpu.module @m {
      gpu.func @k(%a: memref<2000xi64>) kernel {
        %x = gpu.thread_id x
        %y = gpu.thread_id y
        %width = gpu.block_dim x
        %row = arith.muli %y, %width : index
        %t = arith.addi %row, %x : index
        %own = memref.load %a[%t] : memref<2000xi64>
        %sum = gpu.all_reduce add %own uniform {} : (i64) -> i64
        memref.store %sum, %a[%t] : memref<2000xi64>
        gpu.return } }""")
    a, count = np.arange(5, 2005), np.prod(threads)
    launch(binary, "k", a, threads=threads)
    assert_array_equal(a[:count], sum(range(5, 5 + count)))


def test_shuffles_of_halves_in_the_sub_group_size_that_is_asked_for(build, launch):
    binary = build("""gpu.module @m {
      gpu.func @k(%a: memref<32xvector<2xf16>>) kernel
          attributes {spirv.entry_point_abi = #spirv.entry_point_abi<subgroup_size = 16>} {
        %t = gpu.thread_id x
        %five = arith.constant 5 : i32
        %width = arith.constant 16 : i32
        %x = memref.load %a[%t] : memref<32xvector<2xf16>>
        %y, %valid = gpu.shuffle xor %x, %five, %width : vector<2xf16>
        %z, %inside = gpu.rotate %y, 1, 16 : vector<2xf16>
        memref.store %z, %a[%t] : memref<32xvector<2xf16>>
        gpu.return } }""")
    a = np.arange(64, dtype=np.float16).reshape(32, 2)
    expected = np.roll(a[np.arange(32) ^ 5].reshape(2, 16, 2), -1, 1).reshape(32, 2)
    launch(binary, "k", a, threads=(32,))
    assert_array_equal(a, expected)


def test_atomic_maxima_keep_or_ignore_nan(run):
    a, out = RNG.random(64, np.float32), np.zeros(3, np.float32)
    a[9] = np.nan
    run(
        "(%a: memref<64xf32>, %out: memref<3xf32>)",
        """
        %t = gpu.global_id x
        %x = memref.load %a[%t] : memref<64xf32>
        %p = memref.atomic_rmw maximumf %x, %out[%c0] : (f32, memref<3xf32>) -> f32
        %q = memref.atomic_rmw maxnumf %x, %out[%c1] : (f32, memref<3xf32>) -> f32
        %r = memref.generic_atomic_rmw %out[%c2] : memref<3xf32> { ^body(%old: f32):
          %one = arith.constant 1.0 : f32
          %new = arith.addf %old, %one : f32
          memref.atomic_yield %new : f32 }""",
        *(a, out),
        threads=(64,),
        block=(8,),
    )
    assert_array_equal(out, [np.nan, np.nanmax(a), 64])


def vector(shape, scalar="f32"):
    return f"vector<{''.join(f'{n}x' for n in shape)}{scalar}>"


def test_vector_operations(run):
    a = RNG.integers(-9, 9, (4, 6)).astype(np.float32)
    m, v, w = a[:3, :4], a[3, :4], a[2, 1:6]
    mt, vt, wt, at = "vector<3x4xf32>", "vector<4xf32>", "vector<5xf32>", "memref<4x6xf32>"
    masked = f"%a[%c1, %c1], %mask, %v : {at}, vector<4xi1>, {vt} into {vt}"
    keep, inserted, patched = np.array([1, 0, 1, 1], bool), m.copy(), m.copy()
    inserted[2], patched[1, :] = v, v
    matmul = """indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>,
        affine_map<(i, j, k) -> (i, j)>], iterator_types = ["parallel", "parallel", "reduction"]"""
    cases = {
        f"vector.transpose %m, [1, 0] : {mt} to vector<4x3xf32>": m.T,
        f"vector.shape_cast %m : {mt} to vector<2x6xf32>": m.reshape(2, 6),
        f"vector.broadcast %v : {vt} to {mt}": np.broadcast_to(v, (3, 4)),
        "vector.broadcast %pad : f32 to vector<1xf32>": [77],
        f"vector.extract %m[%two] : {vt} from {mt}": m[2],
        f"vector.extract %m[1, %two] : f32 from {mt}": m[1, 2],
        f"vector.insert %v, %m[%two] : {vt} into {mt}": inserted,
        f"vector.insert %pad, %v[1] : f32 into {vt}": [v[0], 77, *v[2:]],
        f"vector.shuffle %v, %w [8, 0, 4] : {vt}, {wt}": [w[4], v[0], w[0]],
        f"vector.interleave %w, %w : {wt} -> vector<10xf32>": w.repeat(2),
        f"vector.extract_strided_slice %m {{offsets = [1, 2], sizes = [2, 2], strides = [1, 1]}} "
        f": {mt} to vector<2x2xf32>": m[1:, 2:],
        f"vector.insert_strided_slice %v, %m {{offsets = [1, 0], strides = [1]}} "
        f": {vt} into {mt}": patched,
        f"vector.reduction <add>, %w, %pad : {wt} into f32": w.sum() + 77,
        f"vector.reduction <maximumf>, %v : {vt} into f32": v.max(),
        f"vector.multi_reduction <mul>, %m, %v [0] : {mt} to {vt}": m.prod(0) * v,
        f"vector.outerproduct %v, %w : {vt}, {wt}": np.outer(v, w),
        f"vector.contract {{{matmul}}} %m, %m, %ones "
        f": {mt}, {mt} into vector<3x3xf32>": m @ m.T + 1,
        f"vector.fma %w, %w, %w : {wt}": w * w + w,
        f"math.absf %m : {mt}": abs(m),
        f"arith.select %mask, %v, %scanned#1 : vector<4xi1>, {vt}": np.where(keep, v, m.sum(0)),
        f"arith.addf %scanned#0, %m : {mt}": m.cumsum(0) + m,
        f"vector.bitcast %halves : vector<8xi16> to {vt}": v,
        "arith.uitofp %upper : vector<8xi16> to vector<8xf32>": v.view(np.uint16),
        f"vector.maskedload {masked}": np.where(keep, a[1, 1:5], v),
        f"vector.expandload {masked}": [a[1, 1], v[1], *a[1, 2:4]],
        f"vector.gather %a[%c1, %c0][%steps], %mask, %v : {at}, vector<4xindex>, vector<4xi1>, "
        f"{vt} into {vt}": np.where(keep, a[1, :4], v),
        f"vector.transfer_read %a[%two, %c4], %pad : {at}, {mt}": np.pad(
            a[2:, 4:], [(0, 1), (0, 2)], constant_values=77
        ),
        f"vector.transfer_read %a[%c0, %c1], %pad, %short {{permutation_map = "
        f"affine_map<(i, j) -> (0, i)>, in_bounds = [true, true]}} : {at}, {mt}": [
            [*a[:2, 1], 77, 77]
        ] * 3,
        f"func.call @cube(%m, %two) : ({mt}, index) -> {mt}": m**3,
    }  # fmt: skip
    body = f"""
        %pad = arith.constant 77.0 : f32
        %ones = arith.constant dense<1.0> : vector<3x3xf32>
        %mask = arith.constant dense<[true, false, true, true]> : vector<4xi1>
        %short = vector.create_mask %two : vector<4xi1>
        %steps = vector.step : vector<4xindex>
        %m = vector.load %a[%c0, %c0] : {at}, {mt}
        %v = vector.load %a[%c3, %c0] : {at}, {vt}
        %w = vector.load %a[%two, %c1] : {at}, {wt}
        %halves = vector.bitcast %v : {vt} to vector<8xi16>
        %upper = arith.ori %halves, %halves : vector<8xi16>
        %scanned:2 = vector.scan <add>, %m, %v {{inclusive = true, reduction_dim = 0}} : {mt}, {vt}
    """
    for n, (case, expected) in enumerate(cases.items()):
        shape, size = np.shape(expected), np.size(expected)
        kind, flat = vector(shape) if shape else "f32", vector([size])
        body += f"""
            %r{n} = {case}
            %f{n} = vector.{"shape_cast" if shape else "broadcast"} %r{n} : {kind} to {flat}
            affine.vector_store %f{n}, %out[{n}, 0] : memref<{len(cases)}x20xf32>, {flat}"""
    cube = f"""func.func @cube(%m: {mt}, %n: index) -> {mt} {{
        %r = affine.for %i = 0 to %n iter_args(%p = %m) -> {mt} {{
          %q = arith.mulf %p, %m : {mt}
          affine.yield %q : {mt} }}
        return %r : {mt} }}"""
    out = np.zeros((len(cases), 20), np.float32)
    run(f"(%a: {at}, %two: index, %out: memref<{len(cases)}x20xf32>)", body, a, 2, out, before=cube)
    for row, (case, expected) in zip(out, cases.items()):
        assert_array_equal(row[: np.size(expected)], np.ravel(expected), err_msg=case)


def test_masked_and_partial_vector_writes_leave_their_neighbours(run):
    out = np.zeros((4, 6), np.int32)
    run(
        "(%out: !m, %three: index)",
        """
        %v = arith.constant dense<[1, 2, 3, 4]> : vector<4xi32>
        %mask = arith.constant dense<[true, false, true, true]> : vector<4xi1>
        %two = vector.constant_mask [2] : vector<4xi1>
        vector.maskedstore %out[%c0, %c1], %mask, %v : !m, vector<4xi1>, vector<4xi32>
        vector.compressstore %out[%c1, %c0], %mask, %v : !m, vector<4xi1>, vector<4xi32>
        vector.transfer_write %v, %out[%c2, %three] : vector<4xi32>, !m
        vector.mask %two {
          vector.transfer_write %v, %out[%c3, %c1] : vector<4xi32>, !m } : vector<4xi1>""",
        *(out, 3),
        aliases="!m = memref<4x6xi32>",
    )
    assert_array_equal(
        out, [[0, 1, 0, 3, 4, 0], [1, 3, 4, 0, 0, 0], [0, 0, 0, 1, 2, 3], [0, 1, 2, 0, 0, 0]]
    )


@pytest.mark.parametrize(
    ("shape", "padded"), [((1,), (1,)), ((3,), (4,)), ((32,), (32,)), ((3, 5), (3, 8))]
)
def test_memrefs_of_vectors_of_any_shape(run, shape, padded):
    a = RNG.integers(0, 99, (3, *padded)).astype(np.int32)
    expected = a.copy()
    expected[..., : shape[-1]] **= 2
    run(
        "(%a: memref<3x!v>)",
        """
        %t = gpu.thread_id x
        %x = memref.load %a[%t] : memref<3x!v>
        %y = arith.muli %x, %x : !v
        memref.store %y, %a[%t] : memref<3x!v>""",
        a,
        aliases=f"!v = {vector(shape, 'i32')}",
        threads=(3,),
    )
    assert_array_equal(a, expected)


@pytest.mark.parametrize("target", [None, "xe-lp"])
@pytest.mark.parametrize(
    ("lanes", "scalar", "dtype"),
    [(8, "f16", "f2"), (4, "bf16", ml_dtypes.bfloat16), (2, "f64", "f8"), (16, "i8", "i1")],
)
def test_vectors_pass_through_loops_and_private_memory(run, target, lanes, scalar, dtype):
    a, suffix = RNG.integers(-5, 5, (3, lanes)).astype(dtype), "i" if scalar == "i8" else "f"
    expected = a[0] + a[1] + a[2] + a.dtype.type(2)
    run(
        "(%a: memref<3x!v>, %n: index)",
        f"""
        %own = memref.alloca() : memref<3x!v>
        memref.copy %a, %own : memref<3x!v> to memref<3x!v>
        %two = arith.constant dense<{"2" if scalar == "i8" else "2.0"}> : !v
        %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %two) -> !v {{
          %x = memref.load %own[%i] : memref<3x!v>
          %t = arith.add{suffix} %s, %x : !v
          scf.yield %t : !v
        }}
        %r = math.abs{suffix} %sum : !v
        memref.store %r, %a[%c0] : memref<3x!v>""",
        *(a, 3),
        aliases=f"!v = {vector([lanes], scalar)}",
        target=target,
    )
    assert_array_equal(a[0].astype(float), abs(expected).astype(float))


def test_booleans_and_narrow_integers(run):
    x, y = pairs([False, True], bool)
    small, out = np.array([-128, -1, 0, 100], np.int8), np.zeros((9, 4), np.int64)
    cases = {
        "arith.index_cast %x : i1 to index": -x.astype(int),
        "arith.index_castui %x : i1 to index": x,
        "arith.index_castui %sum : i1 to index": x ^ y,
        "arith.index_castui %less : i1 to index": x & ~y,
        "arith.index_castui %most : i1 to index": x | y,
        "arith.index_castui %s : i8 to index": small.view(np.uint8),
        "arith.index_castui %zeros : i8 to index": [0, 0, 8, 1],
        "arith.index_cast %rounded : i8 to index": -x.astype(int),
        "arith.index_castui %odd : i1 to index": [0, 1, 0, 1],
    }
    body = """
        %t = gpu.thread_id x
        %x = memref.load %a[%t] : memref<4xi1>
        %y = memref.load %b[%t] : memref<4xi1>
        %s = memref.load %small[%t] : memref<4xi8>
        %sum = arith.addi %x, %y : i1
        %less = arith.cmpi slt, %x, %y : i1
        %most = arith.maxui %x, %y : i1
        %zeros = math.ctlz %s : i8
        %real = arith.sitofp %x : i1 to f32
        %rounded = arith.fptosi %real : f32 to i8
        %odd = arith.index_cast %t : index to i1
        memref.store %sum, %a[%t] : memref<4xi1>"""
    for n, case in enumerate(cases):
        body += f"\n%r{n} = {case}\nmemref.store %r{n}, %out[%c{n}, %t] : memref<9x4xindex>"
    signature = (
        "(%a: memref<4xi1>, %b: memref<4xi1>, %small: memref<4xi8>, %out: memref<9x4xindex>)"
    )
    stored = x.copy()
    run(signature, body, stored, y, small, out, threads=(4,))
    assert_array_equal(out, list(cases.values()))
    assert_array_equal(stored.view(np.uint8), x ^ y)


def test_scalar_arguments_and_vectors_of_no_rank(run):
    out = np.zeros(3, np.float32)
    run(
        "(%out: memref<3xf32>, %z: complex<f32>, %h: f16, %d: f64)",
        """
        %im = complex.im %z : complex<f32>
        %zero_d = vector.broadcast %im : f32 to vector<f32>
        %twice = arith.addf %zero_d, %zero_d : vector<f32>
        vector.transfer_write %twice, %out[%c0] : vector<f32>, memref<3xf32>
        %x = arith.extf %h : f16 to f32
        %y = arith.truncf %d : f64 to f32
        %again = vector.load %out[%c0] : memref<3xf32>, vector<f32>
        %first = vector.extract %again[] : f32 from vector<f32>
        %sum = arith.addf %x, %first : f32
        memref.store %sum, %out[%c1] : memref<3xf32>
        memref.store %y, %out[%c2] : memref<3xf32>""",
        out,
        *(ctypes.c_float(1), ctypes.c_float(2.5)),
        *(ctypes.c_uint16(int(np.float16(0.25).view(np.uint16))), ctypes.c_double(-3)),
        target="xe-lp",
    )
    assert out.tolist() == [5, 5.25, -3]
