"""Keeps Intel's GPU compiler, IGC 2.40 in driver 26.27, from losing a kernel's spills.

From Xe2 on, it addresses a spill by a signed offset from byte 65536 of scratch space. Its
scheduler takes those offsets for unsigned, so it can reload a value that spans that point before it
has stored it. On any GPU, it can give one place to the spills of a function and of its caller.
Before Xe-HPC, it takes a value from the register that was just spilled, although only the active
lanes were, so that a scan adds up what the others left there. No build option turns these off.
"""

from __future__ import annotations

import contextlib
import ctypes
import os

_SETTINGS: dict[str, int | str] = {
    # This is the compiler's default, less the bit for spills.
    "LscImmOffsVisaOpts": 0x3003E & ~(1 << 17),
    "VISAOptions": "-nospillcompression -nospillcleanup",
}
_LIBRARIES = ("libigc.so.2", "libigc.so.1")


def _tell_loaded_compiler(name: str, value: int | str) -> None:
    for library in _LIBRARIES:
        with contextlib.suppress(OSError, AttributeError):
            compiler = ctypes.CDLL(library, os.RTLD_NOLOAD)
            if isinstance(value, int):
                compiler.SetCompilerOptionValue(name.encode(), value)
            else:
                compiler.SetCompilerOptionString(name.encode(), value.encode())


def protect_spills() -> None:
    """The compiler reads its variables once, and dpnp or PyTorch may have made it do so."""
    for name, value in _SETTINGS.items():
        if f"IGC_{name}" not in os.environ:
            os.environ[f"IGC_{name}"] = str(value)
            _tell_loaded_compiler(name, value)
