"""What the manual of the first release showed keeps working, as it was written there."""

import subprocess
import sys

import numpy as np
import pytest
from numba import types

import numba_spirv
from numba_spirv import spirv
from numba_spirv.language.builtin import builtin, signature
from numba_spirv.lowering import core, opencl
from numba_spirv.lowering.registry import rule
from numba_spirv.passes import pipeline


def test_the_paths_that_it_names():
    from numba_spirv.errors import CompileError
    from numba_spirv.library.transpose import transpose

    assert numba_spirv.cuda is spirv
    assert callable(numba_spirv.install)
    assert numba_spirv.__version__
    with pytest.raises(CompileError):
        spirv.jit("void(f4[:])")(lambda a: {})
    host = np.arange(6.0).reshape(2, 3)
    assert np.array_equal(transpose(spirv.to_device(host)).copy_to_host(), host.T)


@pytest.mark.parametrize(
    "command",
    ["numba_spirv.compat.suite", "numba_spirv compile", "numba_spirv doctor", "numba_spirv run"],
)
def test_its_commands_start(command):
    arguments = [sys.executable, "-m", *command.split(), "--help"]
    assert "usage" in subprocess.check_output(arguments, text=True)


def test_adding_a_built_in():
    @builtin
    def mul_hi(x, y):
        """The upper half of a product."""
        return signature(x, x, x) if isinstance(x, types.Integer) else None

    @rule(mul_hi, types.Integer, types.Integer)
    def _mul_hi(ctx, sig, x, y):
        return opencl.call(ctx, "mul_hi", [x, y], unsigned=not sig.return_type.signed)

    @spirv.jit
    def square_high(a):
        a[0] = mul_hi(a[0], a[0])

    a = np.array([3 << 40])
    square_high[1, 1](a)
    assert a[0] == (3 << 40) ** 2 >> 64


def halve_by_multiplying(unit):
    b = unit.builder()
    for function in core.functions(unit.module):
        for op in core.body_operations(function):
            if op.name == "arith.divf" and core.constant_of(op.operands[1]) == 2:
                b.before(op)
                core.replace(op, b.mul(op.operands[0], 0.5))


def test_adding_a_pass(monkeypatch):
    @spirv.jit
    def halve(a):
        a[0] = a[0] / a[1] / 2

    added = pipeline.Pass("halve-by-multiplying", halve_by_multiplying)
    monkeypatch.setattr(pipeline, "TO_FLAT", (*pipeline.TO_FLAT, added))
    a = np.array([24.0, 3.0])
    halve[1, 1](a)
    assert a[0] == 4
    (text,) = halve.inspect_llvm().values()
    assert (text.count("fdiv"), text.count("fmul")) == (1, 1)
