"""`python -m numba_spirv run --profile`."""

import json
import re
import subprocess
import sys

import pytest

PROGRAM = """
import os, sys
import numpy as np
from numba import cuda

@cuda.jit
def quick(a):
    a[0] += 1

@cuda.jit
def slow(a):
    for _ in range(3_000_000):
        a[1] = a[1] * 0.5 + a[2]

a, stream = cuda.to_device(np.zeros(100, np.float32)), cuda.stream()
for _ in range(600):
    quick[1, 1](a)
slow[1, 1, stream](a)
a[10:20:2] = 1.5
a[50:60] = a[:10]
a[60:80:2] = a[:10]
print(a.copy_to_host()[50], *sys.argv[1:])
os.chdir("..")
quick[1, 1](a)
sys.exit(3)
"""


def run(folder, *arguments):
    command = [sys.executable, "-m", "numba_spirv", "run", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_the_tables_and_the_trace(tmp_path):
    done = run(tmp_path, "--profile", "--trace", "trace.json", "-c", PROGRAM, "--profile")
    assert (done.returncode, done.stdout) == (3, "600.0 --profile\n"), done.stderr
    lines = (re.split(r"  +", line) for line in done.stderr.splitlines())
    rows = {name: cells for name, *cells in lines}
    assert (rows["quick"][0], rows["slow"][0]) == ("601", "1")
    assert all(float(cell) > 0 for cell in rows["slow"])
    assert rows["host to device"][:2] == rows["device to host"][:2] == ["1", "400"]
    assert (rows["device to device"][:2], rows["fill"][:2]) == (["2", "80"], ["1", "20"])

    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    first = {event["name"]: event for event in reversed(events)}
    assert sum(event["name"] == "quick" for event in events) == 601
    assert len({first[name]["tid"] for name in ("quick", "slow", "compile slow")}) == 3
    assert first["slow"]["dur"] / 1e3 == pytest.approx(float(rows["slow"][1]), abs=1e-3)
    order = ["host to device", "compile quick", "quick", "compile slow", "slow", "device to host"]
    assert sorted(order, key=lambda name: first[name]["ts"]) == order


def test_launches_on_the_queue_of_dpnp_are_counted(tmp_path):
    pytest.importorskip("dpnp")
    program = """
import dpnp
from numba import cuda

@cuda.jit
def count(a):
    a[0] += 1

a = dpnp.zeros(1)
for _ in range(3):
    count[1, 1](a)
print(a.asnumpy()[0])
"""
    done = run(tmp_path, "--profile", "-c", program)
    assert done.stdout == "3.0\n", done.stderr
    assert re.search(r"(?m)^count +3 ", done.stderr)


def test_a_program_that_uses_no_device(tmp_path):
    assert "No kernel or copy ran" in run(tmp_path, "--profile", "-c", "pass").stderr


def test_a_trace_that_cannot_be_written_is_refused_before_the_program_runs(tmp_path):
    done = run(tmp_path, "--trace=missing/trace.json", "-c", "print('ran')")
    assert (done.returncode, done.stdout) == (2, "")
    assert "missing/trace.json" in done.stderr


def test_a_trace_does_not_overwrite_the_script(tmp_path):
    (tmp_path / "script.py").write_text("print('ran')")
    assert run(tmp_path, "--trace", "script.py", "input.txt").returncode == 2
    assert (tmp_path / "script.py").read_text() == "print('ran')"
