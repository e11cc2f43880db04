"""Intel's GPU compiler builds what each target gets. Nothing here runs on a GPU."""

from pathlib import Path

import pytest
from feature_corpus import CORPUS
from gpu_checks import check_builds, needs_ocloc

from benchmarks import kernels
from benchmarks.problems import PROBLEMS
from numba_spirv import spirv
from numba_spirv.compiler import compile_kernel
from numba_spirv.dispatch.arguments import facts_of, type_of
from numba_spirv.mlir_files.client import Request
from numba_spirv.mlir_files.compilation import compile_here
from numba_spirv.runtime import strided_copy
from numba_spirv.targets import TARGETS

pytestmark = [needs_ocloc, pytest.mark.filterwarnings("ignore::numba_spirv.errors.DemotionWarning")]
LARGE_BUFFERS = "-cl-intel-greater-than-4GB-buffer-required"


@pytest.fixture(params=TARGETS)
def target(request):
    return TARGETS[request.param]


@pytest.fixture
def check(target, tmp_path):
    """Builds the variant that assumes nothing, and the one that this launch would get."""

    def check(kernel, arguments, grid=4, block=64):
        argtypes = tuple(map(type_of, arguments))
        general, _ = spirv.compile_spirv(kernel, argtypes, target.name)
        check_builds(general, target, tmp_path, LARGE_BUFFERS * (target.max_allocation > 2**32))
        facts = facts_of(arguments, argtypes, kernel[grid, block])
        assert facts.small_arrays and facts.small_grid
        special = compile_kernel(kernel, argtypes, target, facts).spirv
        if special != general:
            check_builds(special, target, tmp_path)

    return check


@pytest.mark.parametrize("name", CORPUS)
def test_a_feature(check, name):
    check(*CORPUS[name])


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_benchmark(check, name):
    problem = PROBLEMS[name](16)
    check(getattr(kernels, name), problem.arguments, problem.grid, problem.block)


def test_the_copy_between_strided_arrays(target, tmp_path):
    check_builds(strided_copy.emit(3, 8), target, tmp_path)


def test_the_mlir_programs(target, tmp_path):
    paths = sorted(Path(__file__).parents[1].glob("mlir/programs/*.mlir"))
    source = b"\n// -----\n".join(path.read_bytes() for path in paths)
    check_builds(compile_here(Request(source, "all", target)).output, target, tmp_path)
