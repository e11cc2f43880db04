"""A quick batch of random kernels, and tests that the fuzzer itself notices faults."""

import numpy as np
import pytest
from fuzzer.arithmetic import Undefined
from fuzzer.cases import make_case
from fuzzer.check import DEVICE, Checker
from fuzzer.model import Model
from fuzzer.reducer import reduce

_BATCH = 15


@pytest.fixture(scope="module")
def checker():
    with Checker() as checker:
        yield checker


@pytest.mark.parametrize("first", range(0, 6 * _BATCH, _BATCH))
def test_kernels_match_the_model(checker, first):
    faults = {x: checker.check(x, [DEVICE, "xe-hpg"]) for x in range(first, first + _BATCH)}
    failed = {seed: found for seed, found in faults.items() if found}
    assert not failed, f"try: python tests/fuzz/run_fuzzer.py reduce {min(failed)}"


def _kernel_for_seed_0(*lines):
    """Source that takes the launches of seed 0."""
    source = str(make_case(0)[0].tree)
    header = next(line for line in source.splitlines() if line.startswith("def kernel"))
    return "\n    ".join([f"@spirv.jit\n{header}", *lines])


def test_a_wrong_result_is_noticed(checker):
    # The model's positions have no z, so only the device takes the branch.
    source = _kernel_for_seed_0("if spirv.blockDim.z:", "    narrow[1, 2] = 7")
    (fault,) = checker.check(0, [DEVICE], source)
    assert fault.kind == "wrong result"
    assert "narrow[1, 2] is 7, not 0" in fault.detail


def test_the_checker_outlives_a_hang():
    source = _kernel_for_seed_0(
        "while spirv.blockDim.z and spirv.atomic.add(wide, (0, 0), 0) == 0:",
        "    spirv.atomic.add(wide, (0, 1), 1)",
    )
    with Checker(cpu_seconds=5) as checker:
        assert [fault.kind for fault in checker.check(0, [DEVICE], source)] == ["hang"]
        assert checker.check(0, [DEVICE], _kernel_for_seed_0("pass")) == []


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (["out[4] = 1"], "out of bounds"),
        (["out[0] = int8(200.0)"], "range"),
        (["out[0] = int64(1 / (out[1] + 3))"], "not exact"),
        (["while out[0] == 0:", "    pass"], "too long"),
        (["s = spirv.shared.array(4, int64)", "s[spirv.threadIdx.x] = s[::-1][0]"], "race"),
    ],
)
def test_the_model_refuses_undefined_programs(lines, reason):
    model = Model("\n    ".join(["def kernel(out):", *lines]))
    with pytest.raises(Undefined, match=reason):
        model.launch(range(1), (4, 1), [np.zeros(4, np.int64)])


def test_the_reducer_keeps_only_what_fails():
    trees = (make_case(seed)[0].tree for seed in range(100))
    tree = next(tree for tree in trees if " ^ " in str(tree) and str(tree).count("\n") > 40)
    reduced = str(reduce(tree, lambda source: " ^ " in source))
    assert reduced.count(" ^ ") == 1
    assert len(reduced) < len(str(tree)) / 2
