"""Intel's compiler makes `dpas` of matrix tiles. With the wrong sub-groups it silently does not."""

import ml_dtypes
import numpy as np
import pytest
from gpu_checks import buildable_targets, needs_ocloc, run_ocloc

from examples import gemm
from numba_spirv import spirv
from numba_spirv.compiler import compile_kernel
from numba_spirv.dispatch.arguments import facts_of, type_of

pytestmark = [needs_ocloc, pytest.mark.parametrize("target", buildable_targets())]


@pytest.fixture
def machine_code(target, tmp_path, monkeypatch):
    """A function that gives the compiler's listings of a binary, and its log."""
    monkeypatch.setenv("IGC_ShaderDumpEnable", "1")
    monkeypatch.setenv("IGC_DumpToCustomDir", str(tmp_path))

    def machine_code(binary):
        built, log = run_ocloc(binary, target, tmp_path)
        listings = [path.read_text() for path in tmp_path.glob("*.asm")]
        assert built and listings, log
        return "\n".join(listings), log

    return machine_code


def test_the_example_has_dpas_and_no_spills(target, machine_code):
    if not target.matrix_sub_group_size:
        pytest.skip("it has no matrix units")
    arguments = np.ones((64, 64), "f2"), np.ones((64, 64), "f2"), np.ones((64, 64), "f4")
    argtypes = tuple(map(type_of, arguments))
    facts = facts_of(arguments, argtypes, gemm.gemm[(1, 2), 64], prechecked=True)
    listing, log = machine_code(compile_kernel(gemm.gemm, argtypes, target, facts).spirv)
    assert " dpas.8x8 " in listing and "spill" not in log


@pytest.mark.parametrize(("dtype", "spelling"), [(ml_dtypes.bfloat16, ":bf"), ("i1", ":b")])
def test_other_factors(target, machine_code, dtype, spelling):
    total = np.int32 if dtype == "i1" else np.float32

    def square(a, out):
        x = spirv.matrix.load(a, (16, 16))
        y = spirv.matrix.load(a, (16, 16))
        spirv.matrix.store(out, spirv.matrix.mma(x, y, spirv.matrix.load(out, (16, 16))))

    argtypes = type_of(np.ones((2, 2), dtype)), type_of(np.ones((2, 2), total))
    listing, _ = machine_code(spirv.compile_spirv(square, argtypes, target.name)[0])
    found = [line for line in listing.splitlines() if " dpas." in line and f"{spelling} " in line]
    assert bool(found) == bool(target.matrix_sub_group_size)
