"""FileCheck tests of the `flat` pass. The checks are comments in the files under flat/."""

import subprocess
from pathlib import Path

import pytest
from lit import FILECHECK

VIEWS = "memref.{{subview|view|transpose|collapse_shape|expand_shape|dim}}"


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).with_name("flat").glob("*.mlir")), ids=lambda path: path.stem
)
def test_the_flat_stage(build, path):
    flat = build(path.read_text(), stage="flat", target="xe-hpc")
    command = [FILECHECK, path, f"--implicit-check-not={VIEWS}"]
    verdict = subprocess.run(command, input=flat, capture_output=True, text=True)
    assert verdict.returncode == 0, verdict.stderr
