"""Operators, casts and built-ins on every scalar type."""

import math

import numba
import numpy as np
import pytest
from oracles import INTEGERS, every_pair, matches_numba, matches_python, on_device, samples

from numba_spirv import spirv

MIXED_INTEGERS = [
    (np.int8, np.uint8),
    (np.uint16, np.int32),
    (np.int32, np.int32),
    (np.uint32, np.uint32),
    (np.int64, np.uint32),
    (np.int64, np.int64),
    (np.uint64, np.uint64),
    (np.uint64, np.int16),
    (np.bool_, np.int8),
    (np.bool_, np.bool_),
]
MIXED_FLOATS = [
    (np.float32, np.float32),
    (np.float64, np.float64),
    (np.float32, np.float64),
    (np.float32, np.int16),
    (np.int64, np.float32),
    (np.float64, np.uint64),
    (np.bool_, np.float32),
]


@pytest.mark.parametrize(("left", "right"), MIXED_INTEGERS)
def test_integer_operators(left, right):
    def operators(x, y):
        z = x
        z += y
        z *= y
        return (
            *(x + y, x - y, x * y, x / y, x & y, x | y, x ^ y, z),
            *(x < y, x <= y, x == y, x != y, x > y, x >= y),
            *(-x, +x, ~x, not x, abs(x), min(x, y), max(x, y), int(x), float(x + 0), bool(x)),
        )

    matches_numba(operators, *every_pair(samples(left), samples(right)))


@pytest.mark.parametrize(("left", "right"), MIXED_INTEGERS)
def test_integer_division_and_shifts(left, right):
    def operators(x, y):
        count = y & 7
        return x // y, x % y, divmod(x, y)[1], x // 4, x % 4, x // -3, x % 7, x << count, x >> count

    x, y = every_pair(samples(left), samples(right))
    defined = (y != 0) & (y != -1)
    matches_numba(operators, x[defined], y[defined])


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_division_and_shifts_never_trap(dtype):
    x, y = every_pair(samples(dtype), samples(dtype))
    actual = on_device(lambda x, y: (x // y, x % y, x << y, x >> y), x, y)
    with np.errstate(all="ignore"):
        np.testing.assert_equal(actual, [x // y, x % y, x << y, x >> y])


@pytest.mark.parametrize(("left", "right"), MIXED_FLOATS)
def test_float_operators(left, right):
    def operators(x, y):
        return (
            *(x + y, x - y, x * y, x / y, -x, +x, abs(x), not x, bool(x), float(y)),
            *(x < y, x <= y, x == y, x != y, x > y, x >= y, x * 2.0, x + 1),
        )

    matches_numba(operators, *every_pair(samples(left), samples(right)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_division_is_numpys(dtype):
    x, y = every_pair(samples(dtype), samples(dtype))
    actual = on_device(lambda x, y: (x // y, x % y, *divmod(x, y)), x, y)
    with np.errstate(all="ignore"):
        np.testing.assert_equal(actual, [x // y, x % y, *divmod(x, y)])


def test_min_and_max_of_numbers_are_pythons():
    def extremes(x, y):
        return min(x, y), max(x, y), min(x, y, 1), max((x, y, 2.0)), min(x, 0.5, y)

    numbers = samples(np.float64)[:-1]
    matches_python(extremes, *every_pair(numbers, numbers))


@pytest.mark.parametrize("source", [np.bool_, *INTEGERS, np.float32, np.float64])
def test_casts(source):
    def casts(x):
        return (
            *(np.int8(x), numba.uint8(x), np.int16(x), np.uint16(x), numba.int32(x), np.uint32(x)),
            *(np.int64(x), np.uint64(x), numba.float32(x), np.float64(x), np.bool_(x)),
        )

    x = samples(source)
    x = x[np.isfinite(x)]
    for result in on_device(casts, x):
        whole = np.trunc(x).astype(np.int64) if x.dtype.kind == "f" else x
        if x.dtype.kind == "f" and result.dtype in (np.uint32, np.uint64):
            whole = np.maximum(whole, 0)
        expected = (whole if result.dtype.kind in "iu" else x).astype(result.dtype)
        np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize(
    ("left", "right"),
    [(np.int64, np.int64), (np.uint8, np.int32), (np.float32, np.int32), (np.float64, np.int64)],
)
def test_whole_powers(left, right):
    def powers(x, y):
        return x**y, pow(x, y), x**0, x**1, x**2, x**3, x**7, 2**y

    bases = np.array([1, 2, 3, 7, -1, -2, -5]).astype(left)
    matches_numba(powers, *every_pair(bases, np.arange(-3, 8).astype(right)), rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_real_powers(dtype):
    def powers(x, y):
        return x**y, x**2.0, x**0.5, x**-2, 2**y, math.pow(x, y), math.pow(x, 3)

    x = samples(dtype)
    matches_numba(powers, *every_pair(x[x != 0], x), rtol=16 * np.finfo(dtype).eps)


def test_a_square_is_a_product_though_its_exponent_is_converted():
    @spirv.jit
    def kernel(a):
        a[0] = spirv.float32x3(a[0]) ** 2
        a[1, 0] **= numba.float32(2.0)

    kernel[1, 1](a := np.float32([[-1.5, 2, 3], [-7, 0, 0]]))
    assert a.tolist() == [[2.25, 4, 9], [49, 0, 0]]
    assert "powf" not in "".join(kernel.inspect_mlir(stage="flat").values())


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
def test_rounding(dtype):
    def roundings(x):
        return (
            round(x),
            int(x),
            math.floor(x),
            math.ceil(x),
            math.trunc(x),
            round(x, 1),
            round(x, -1),
        )

    x = np.array([0, 0.5, 1.5, 2.5, -0.5, -1.5, 2.25, -7.75, 15, 25, -35, 1234.567], dtype)
    matches_python(roundings, x, rtol=1e-7 if dtype == np.float32 else 0)


UNARY = (
    "acos acosh asin asinh atan atanh cbrt cos cosh degrees erf erfc exp exp2 expm1 fabs gamma "
    "lgamma log log10 log1p log2 radians sin sinh sqrt tan tanh isnan isinf isfinite"
)
BINARY = "atan2 copysign fmod hypot log pow remainder"


def _where_python_answers(name, *columns):
    for row, arguments in enumerate(zip(*(column.tolist() for column in columns))):
        try:
            yield row, getattr(math, name)(*arguments)
        except (ValueError, OverflowError, ZeroDivisionError):
            continue


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
@pytest.mark.parametrize(("names", "parameters"), [(UNARY, "x"), (BINARY, "x, y")], ids=["1", "2"])
def test_math(names, parameters, dtype):
    names = names.split()
    calls = ", ".join(f"math.{name}({parameters})" for name in names)
    x = np.arange(-4, 9, dtype=dtype) if dtype == np.int32 else samples(dtype)
    columns = [x] if parameters == "x" else every_pair(x, x)
    results = on_device(eval(f"lambda {parameters}: ({calls})"), *columns)
    real = np.float32 if dtype == np.float32 else np.float64
    for name, result in zip(names, results):
        assert result.dtype == (bool if name.startswith("is") else real), name
        rows, expected = map(list, zip(*_where_python_answers(name, *columns)))
        with np.errstate(over="ignore"):
            expected = np.array(expected).astype(result.dtype)
        info = np.finfo(real)
        np.testing.assert_allclose(result[rows], expected, 64 * info.eps, info.tiny, err_msg=name)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_nextafter(dtype):
    x, y = every_pair(samples(dtype), samples(dtype))
    (result,) = on_device(lambda x, y: (math.nextafter(x, y),), x, y)
    np.testing.assert_array_equal(result, np.nextafter(x, y), strict=True)


def test_math_with_other_results():
    def parts(x, n):
        return (
            *math.frexp(x),
            *math.modf(x),
            *(math.ldexp(x, n), math.hypot(x, n, 2), math.gcd(n, 12), math.gcd(-18, n)),
            *(math.pi, math.e, math.tau, math.inf, math.nan, np.pi, np.inf),
        )

    matches_python(parts, *every_pair(samples(np.float64), np.arange(-3, 10)), rtol=1e-15)


def test_math_on_integers():
    def counts(n, k):
        small = math.factorial(k), math.perm(k), math.perm(n % 30, k), math.comb(n % 66, 3 * k)
        return (
            *small,
            math.isqrt(n),
            math.lcm(n % 1000, k, 4),
            math.gcd(n, 12, k),
            math.prod((k, 3)),
        )

    n = np.array([0, 1, 3, 4, 24, 25, 65, 3037000499**2 - 1, 3037000499**2, 2**63 - 1])
    matches_python(counts, *every_pair(n, np.arange(12)))


def test_math_on_distances():
    def distances(x, y):
        close = math.isclose(x, y), math.isclose(x, x + 1e-10), math.isclose(x, y, abs_tol=0.5)
        return *close, math.ulp(x), math.dist((x, 1.0), (2.0, y))

    x = np.append(samples(np.float64), np.finfo(np.float64).max)
    matches_python(distances, *every_pair(x, x), rtol=1e-15)


def test_limits_and_bits_of_types():
    def limits(x):
        whole, real = np.iinfo(np.int8), np.finfo(np.float32)
        return (
            whole.min,
            np.iinfo(np.uint64).max,
            real.eps,
            real.nmant,
            np.float32(x).view(np.int32),
        )

    matches_python(limits, samples(np.float32))
