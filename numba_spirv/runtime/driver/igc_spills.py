"""Keeps Intel's GPU compiler, IGC 2.40 in driver 26.27, from losing a kernel's spills.

From Xe2 on, it addresses a spill by a signed offset from byte 65536 of scratch space. Its
scheduler takes those offsets for unsigned, so it can reload a value that spans that point before it
has stored it. On any GPU, it can give one place to the spills of a function and of its caller.
Before Xe-HPC, it takes a value from the register that was just spilled, although only the active
lanes were, so that a scan adds up what the others left there. No build option turns these off.
"""

from __future__ import annotations

import os

#: The compiler's default, less the bit for spills.
_KINDS_OF_OFFSETS = 0x3003E & ~(1 << 17)


def protect_spills() -> None:
    """The compiler reads its variables once, at the first build in the process."""
    os.environ.setdefault("IGC_LscImmOffsVisaOpts", str(_KINDS_OF_OFFSETS))
    os.environ.setdefault("IGC_VISAOptions", "-nospillcompression -nospillcleanup")
