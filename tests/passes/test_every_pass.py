"""No pass can be left out of the pipeline unnoticed."""

import re
from pathlib import Path

import lit
import pytest

from numba_spirv.passes import pipeline

FILES = sorted(Path(__file__).parent.parent.rglob("*.mlir"))
RUNS = [(path, line) for path in FILES for line in lit.run_lines(path)]


def passes_of(line):
    return ",".join(re.findall(r" (?:-p|--passes)[ =](\S+)", line)).split(",")


def fails(path, line):
    try:
        lit.run(path, line)
    except AssertionError:
        return True
    return False


@pytest.mark.parametrize("name", pipeline.named_passes())
def test_a_filecheck_test_fails_without_it(name, switch_off):
    runs = [(path, line) for path, line in RUNS if name in passes_of(line)]
    assert runs, f"no RUN line names {name}"
    # In another pass's test it may make the input, without which that pass could crash.
    own = [(path, line) for path, line in runs if path.stem == name.replace("-", "_")]
    switch_off(name)
    assert any(fails(path, line) for path, line in own or runs)
