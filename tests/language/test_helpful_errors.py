"""No internal exception reaches a user, and common slips say how to mend them."""

import warnings

import numpy as np
import pytest
from numba.core.errors import NumbaWarning
from numba.extending import overload

from numba_spirv import spirv
from numba_spirv.passes import pipeline


def keywords(p, out, last):
    out[0] = round(p[0, 0], ndigits=2) + round(number=p[0, 1])
    for n, v in enumerate(p[1], start=1):
        out[1] += n * v
    for a, b in zip(p[1], p[2, :last], strict=True):
        out[2] += a * b
    for a, b in zip(p[1], p[2, 1:], strict=False):
        out[3] += a - b
    out[4] = complex(real=1.0, imag=2.0).imag + complex(imag=3.0).imag + pow(base=2, exp=3)
    x = p[3, 0]
    out[5] = isinstance(x, float) + 2 * isinstance(p[3, 1] + 1, int)


def test_keywords_of_pythons_built_ins():
    p, kernel = np.random.default_rng(0).random((4, 3)), spirv.jit(keywords)
    found, expected = np.zeros((2, 6))
    kernel[1, 1](p, found, 3)
    keywords(p, expected, 3)
    np.testing.assert_allclose(found, expected)
    with pytest.raises(ValueError, match="differ in length"):
        kernel[1, 1](p, found, 2)


@pytest.mark.parametrize(
    "line, complaint",
    [
        ("spirv.shared.array(64)", r"It is array\(shape: .*, dtype"),
        ("spirv.atomic.add(a[0], 1)", r"It is add\(ary, idx"),
        ("a[spirv.grid()] = 1", r"It is grid\(ndim: int\)"),
        ("spirv.synchthreads()", "Did you mean 'syncthreads'"),
        ("a[0] = np.sqr(2)", "Did you mean 'sqrt'"),
        ("a[0] = a.shap[0]", "Did you mean 'shape'"),
        ("a[0] = a.size()", "int64 cannot be called"),
        ("spirv.synchronize()", "runs only on the host"),
        ("a[0] = abs()", r"abs\(\)"),
        ("zip()", "something to loop over"),
        ("a[0] = rnage(2)", "'rnage' is not defined. Did you mean 'range'"),
        ("a[0] = round(a[0], digits=2)", "cannot take digits"),
        ("a[0] = abs(x=a[0])", "abs"),
        ("a[0] = len(range(stop=3))", "range"),
        ("a[0] = min(a[0], a[0], key=abs)", "min"),
    ],
)
def test_a_slip(line, complaint):
    names = {"spirv": spirv, "np": np}
    exec(f"def kernel(a):\n    a[0] = 0\n    {line}", names)
    with pytest.raises(spirv.CompileError, match=complaint) as caught:
        spirv.jit(names["kernel"])[1, 1](np.zeros(1))
    assert caught.value.where.line == 3 and "bug" not in caught.value.reason
    assert caught.value._render_traceback_() == [f"CompileError: {caught.value}"]


def test_a_barrier_that_is_not_called():
    def forgets(a):
        spirv.syncthreads  # noqa: B018
        a[0] = 1

    def names_it_first(a):
        barrier = spirv.syncthreads
        barrier()

    with pytest.warns(NumbaWarning, match=r"Write syncthreads\(\)") as caught:
        spirv.jit(forgets)[1, 1](np.zeros(1))
    assert caught[0].lineno == forgets.__code__.co_firstlineno + 1
    with warnings.catch_warnings(action="error"):
        spirv.jit(names_it_first)[1, 1](np.zeros(1))


def test_a_method_that_is_not_called():
    def forgets(a):
        spirv.cg.this_grid().sync  # noqa: B018

    with pytest.warns(NumbaWarning, match=r"Write sync\(\)"):
        spirv.jit(forgets)[1, 1](np.zeros(1))


def test_a_failure_of_a_pass_names_the_kernel(monkeypatch):
    def kernel(a):
        a[0] = 1

    monkeypatch.setattr(pipeline, "TO_LLVM", [pipeline.Pass("broken", pipeline.Pass._make)])
    with pytest.raises(spirv.CompileError, match=r"which is a bug \(TypeError") as caught:
        spirv.jit(kernel)[1, 1](np.zeros(1))
    assert caught.value.where.line == kernel.__code__.co_firstlineno


def test_what_a_users_overload_raises_stays_theirs():
    def helper(x):
        return x

    @overload(helper, target="cuda")
    def _helper(x):
        raise KeyError("mine")

    def kernel(a):
        a[0] = helper(a[0])

    with pytest.raises(KeyError, match="mine"):
        spirv.jit(kernel)[1, 1](np.zeros(1))
