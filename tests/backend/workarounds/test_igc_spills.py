"""IGC 2.40 can lose spills that have an offset, that share their memory, or that it merges."""

import json
import os
import re
import subprocess
import sys

import pytest
from level_zero.stand_in import PRODUCT, STACK, needs_model


def spills_in_a_new_process(program, folder, **variables):
    """The bytes that the last kernel spills, and the messages by which it does so."""
    variables |= {"XE_MODEL_COUNTS": str(folder / "counts"), "XE_MODEL_LISTINGS": str(folder)}
    ours = ("IGC_VISAOptions", "IGC_LscImmOffsVisaOpts")
    others = {name: value for name, value in os.environ.items() if name not in ours}
    subprocess.run([sys.executable, "-c", program], env=others | variables, check=True)
    last = json.loads((folder / "counts").read_text().splitlines()[-1])
    listing = (folder / f"{last['kernel']}.txt").read_text()
    return last["spill_bytes"], re.findall(r"\.ss\[.*", listing)


# The compiler has read its variables by the end of this.
DPNP_FIRST = "import dpnp; dpnp.ones(3).sum()\n"
CROWDED = f"""
import numpy as np
from numba_spirv import spirv

@spirv.jit
def crowded(a):
    t = spirv.laneid
    {"; ".join(f"x{n} = a[t + {n}]" for n in range(140))}
    spirv.syncthreads()
    a[t] = {" ^ ".join(f"x{n} * a[{n}]" for n in range(140))}

a = np.arange(32 + 140)
wanted = [np.bitwise_xor.reduce(a[t : t + 140] * a[:140]) for t in range(32)]
crowded[1, 32](a)
assert a[:32].tolist() == wanted
"""
CALLS = "from numba_spirv.doctor import driver_faults as d; d.check_igc_shared_spills()"


@needs_model
@pytest.mark.skipif(PRODUCT not in ("bmg", "lnl-m", "ptl-h"), reason="offsets came with Xe2")
@pytest.mark.parametrize("before", ["", DPNP_FIRST], ids=["first", "after-dpnp"])
def test_no_spill_has_an_offset(before, tmp_path):
    _, messages = spills_in_a_new_process(before + CROWDED, tmp_path)
    assert messages and not any("[A" in x for x in messages)


@needs_model
@pytest.mark.skipif(STACK != "current" or PRODUCT != "dg2", reason="the fault was seen there")
@pytest.mark.parametrize("before", ["", DPNP_FIRST], ids=["first", "after-dpnp"])
def test_spills_share_no_memory(before, tmp_path):
    apart, _ = spills_in_a_new_process(before + CALLS, tmp_path)
    shared, _ = spills_in_a_new_process(CALLS, tmp_path, IGC_VISAOptions="")
    assert apart > shared > 0


@needs_model
def test_called_routines_need_no_private_memory(tmp_path):
    """IGC 1.0 computes the address of a thread's private memory in only one callee."""
    spills_in_a_new_process(CALLS, tmp_path)
    assert json.loads((tmp_path / "counts").read_text())["private_bytes"] == 0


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
