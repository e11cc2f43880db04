"""Code that no device can run gets a short error with its line, and what to write instead."""

import pickle
import random
import subprocess
import sys

import numpy as np
import pytest
from numba.extending import intrinsic, register_jitable

from numba_spirv import spirv
from numba_spirv.errors import CompileError


@intrinsic
def llvm_identity(context, x):
    return x(x), lambda context, builder, sig, args: args[0]


def plain(x):
    return x


NAMES = {
    "np": np,
    "spirv": spirv,
    "random": random,
    "llvm_identity": llvm_identity,
    "plain": plain,
    "LIST": [1, 2],
    "DICT": {1: 2},
}
REFUSED = {
    "b = np.zeros(i)": "makes a new array.*spirv.local.array",
    "b = np.unique(a)": "makes a new array",
    "b = [1, i]; b[0] = 2": "cannot change a list. Use np.array",
    "b = [1, i]; c = b; c += [2]": "cannot change a list",
    "LIST.append(i)": "cannot change a list",
    "b = []; b.append(i); a[0] = b[0]": "cannot build a list that grows",
    "b = [j for j in range(3)] * 2": "cannot build a list",
    "b = list(range(i))": "needs a heap.*Use a tuple",
    "b = {1: i}": "cannot build a dict. Use a named tuple",
    "b = {1, i}": "cannot build a set",
    "b = (j for j in a); a[0] = 2; a[1] = sum(b)": "cannot use generators",
    "b, *c = 1, 2, i": "Slice the tuple",
    "a[0] = DICT[i]": "'DICT': it is a dict. Use a tuple",
    "a[0] = llvm_identity(i)": "llvm_identity is an llvmlite @intrinsic.*device function",
    "a[0] = plain(i)": r"plain Python function.*@spirv.jit\(device=True\)",
    "a[0] = random.random()": "xoroshiro128p",
    "a[0] = hash(a[0])": r"hash\(float64\) is not supported",
    "a[0] = missing": "'missing' is not defined",
    "a[0] = a.colour": "Unknown attribute 'colour'",
    "a[0] = a[0.5]": "index type float64",
    "a[0] = b; b = 1": "'b' is used before it is assigned",
    "a[0] = (1, 2, i)[3]": "tuple index 3 is out of range",
    "b = spirv.shared.array(i, np.int32)": "must be known at compile time",
    "b = a if i else 3; a[0] = b; a[1] = b; a[2] = b": "Cannot unify.*one type on all paths",
    "b = 1 if i else 2.5; a[0] = isinstance(b, int)": "depends on a branch",
    "b, c = 1, 2, i": "expected 2, got 3",
    "for b in (1, a): pass": "literal_unroll",
    "return i": "cannot return a value.*array argument",
    "with a: pass": "cannot use `with`",
    "import math": "cannot import",
    "print(range(i))": "cannot print",
    "for b in ('a', 'b'): print(b)": "choose between strings",
    "a[0] = len(f'{i}')": "can only be printed or raised",
    "raise": "only raise an exception class",
}


@pytest.mark.parametrize("statement", REFUSED)
def test_refused(statement, tmp_path):
    path = tmp_path / "program.py"
    path.write_text(f"def kernel(a, i):\n    a[0] = 1\n    {statement}\n")
    namespace = dict(NAMES)
    exec(compile(path.read_text(), str(path), "exec"), namespace)
    a = np.zeros(4)
    with pytest.raises(CompileError, match=REFUSED[statement]) as caught:
        spirv.jit(namespace["kernel"])[1, 1](a, 2)
    text = str(caught.value)
    assert text.endswith(f'File "{path}", line 3\n    {statement}')
    assert text.count("\n") <= 4
    assert not a.any()


def _set_attribute(a):
    a[0].sise = 1


def _set_item(a):
    a[0]["sise"] = 1


@pytest.mark.parametrize("kernel", [_set_attribute, _set_item, lambda a: a["sise"].fill(0)])
def test_a_misspelt_field(kernel):
    with pytest.raises(CompileError, match=r"'sise' was not found.*'size'"):
        spirv.jit(kernel)[1, 1](np.zeros(1, [("size", np.int32)]))


def test_exceptions_cannot_be_caught():
    def kernel(a):
        try:
            a[0] = 1
        except Exception:
            a[0] = 2

    with pytest.raises(CompileError, match="cannot catch exceptions"):
        spirv.jit(kernel)[1, 1](np.zeros(1))


def test_an_assert_that_pytest_rewrote_is_explained():
    def kernel(a):
        assert a[0] == 0

    with pytest.raises(CompileError, match="PYTEST_DONT_REWRITE"):
        spirv.jit(kernel)[1, 1](np.zeros(1))


@pytest.mark.parametrize("jit", [spirv.jit(device=True), register_jitable])
@pytest.mark.parametrize("faulty", [lambda a: a.colour, lambda a: hash(a[0])], ids=["type", "rule"])
def test_an_error_in_a_callee_lists_the_calls(jit, faulty):
    inner = jit(faulty)

    @jit
    def middle(a):
        return inner(a)

    @spirv.jit
    def kernel(a):
        a[0] = middle(a)

    with pytest.raises(CompileError) as caught:
        kernel[1, 1](np.zeros(1))
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.where.line == faulty.__code__.co_firstlineno
    assert str(error).split("called from")[1].strip().endswith("return inner(a)")
    assert str(error).endswith("a[0] = middle(a)")


def test_an_error_far_down_is_found_once():
    """Each level tries its callee with and without constants, which must not multiply."""
    function = spirv.jit(device=True)(lambda a, n: a.colour)
    for _ in range(40):
        function = spirv.jit(device=True)((lambda below: lambda a, n: below(a, 1))(function))
    with pytest.raises(CompileError, match="colour") as caught:
        spirv.jit(lambda a: function(a, 1) and None)[1, 1](np.zeros(1))
    assert len(caught.value.calls) == 2


def test_a_kernel_compiles_once_its_missing_name_exists():
    namespace = {}
    exec("def kernel(a):\n    a[0] = later", namespace)
    kernel, a = spirv.jit(namespace["kernel"]), np.zeros(1)
    with pytest.raises(CompileError, match="later"):
        kernel[1, 1](a)
    namespace["later"] = 5
    kernel[1, 1](a)
    assert a[0] == 5


COMMON_KERNEL = """
import math, sys
import numpy as np
from numba_spirv import spirv

MODE = "sum"

@spirv.jit("void(float32[:, :], float64[:], int64)")
def kernel(m, a, n):
    best, found = np.finfo(np.float32).max, None
    for i, (x, row) in enumerate(zip(a, m)):
        if x and not n or MODE == "sum" and i in (1, 2):
            best = min(best, abs(row[-1]), max(x, 1))
            found = round(x) + int(x) // len(a) + math.floor(x) ** 2
    if found is not None:
        a[1:] = float(found) + math.sqrt(best)
    assert n > 0, "n"
    print(n)

assert "numba.np.arraymath" not in sys.modules
"""


def test_common_kernels_do_not_import_numbas_overloads():
    subprocess.run([sys.executable, "-c", COMMON_KERNEL], check=True)
