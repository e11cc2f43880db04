"""IGC 2.40 can lose spills that have an offset, that share their memory, or that it merges."""

import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from level_zero.stand_in import PRODUCT, STACK, needs_model

from numba_spirv import spirv


@needs_model
@pytest.mark.skipif(PRODUCT not in ("bmg", "lnl-m", "ptl-h"), reason="offsets came with Xe2")
def test_no_spill_has_an_offset(monkeypatch, tmp_path):
    names, count = {"spirv": spirv}, 140
    loads = "; ".join(f"x{n} = a[t + {n}]" for n in range(count))
    total = " ^ ".join(f"x{n} * a[{n}]" for n in range(count))
    lines = ["t = spirv.laneid", loads, "spirv.syncthreads()", f"a[t] = {total}"]
    exec("def crowded(a):\n    " + "\n    ".join(lines), names)
    monkeypatch.setenv("XE_MODEL_LISTINGS", str(tmp_path))
    a = np.arange(32 + count)
    wanted = [np.bitwise_xor.reduce(a[t : t + count] * a[:count]) for t in range(32)]
    spirv.jit(names["crowded"])[1, 32](a)
    assert a[:32].tolist() == wanted
    spills = re.findall(r"\.ss\[.*", (tmp_path / "kernel_crowded.txt").read_text())
    assert spills and not any("[A" in x for x in spills)


@needs_model
@pytest.mark.skipif(STACK != "current" or PRODUCT != "dg2", reason="the fault was seen there")
def test_spills_share_no_memory(tmp_path):
    def spilled(**variables):
        code = "from numba_spirv.doctor import driver_faults as d; d.check_igc_shared_spills()"
        counts = tmp_path / "counts.jsonl"
        variables |= {"XE_MODEL_COUNTS": str(counts), "NEO_CACHE_PERSISTENT": "0"}
        others = {name: value for name, value in os.environ.items() if name != "IGC_VISAOptions"}
        subprocess.run([sys.executable, "-c", code], env=others | variables, check=True)
        return json.loads(counts.read_text().splitlines()[-1])["spill_bytes"]

    assert spilled() > spilled(IGC_VISAOptions="") > 0


TICKETS = """
import numpy as np
from numba_spirv import spirv

@spirv.jit
def draw(counter, wants, tickets):
    if wants[spirv.laneid]:
        tickets[spirv.laneid] = spirv.atomic.add(counter, 0, 1)

wants, tickets = np.arange(32) % 3 == 1, np.zeros(32, np.int32)
draw[1, 32](np.zeros(1, np.int32), wants, tickets)
print(sorted(tickets[wants].tolist()))
"""


@needs_model
@pytest.mark.skipif(PRODUCT not in ("tgllp", "dg2", "mtl"), reason="later spills have no mask")
def test_a_spilled_scan_leaves_out_the_idle_lanes():
    def tickets(options):
        variables = {"IGC_VISAOptions": f"{options} -forcespills", "NEO_CACHE_PERSISTENT": "0"}
        command = [sys.executable, "-c", TICKETS]
        return json.loads(subprocess.check_output(command, env=os.environ | variables))

    ours = os.environ["IGC_VISAOptions"]  # noqa: SIM112
    assert tickets(ours) == list(range(11)) != tickets("")
