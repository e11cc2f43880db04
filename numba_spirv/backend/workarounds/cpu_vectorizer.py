"""Keeps a portable binary from the vectoriser of Intel's OpenCL CPU driver 2026.2.

It gives threads each other's results in ordinary loops, in more ways than can be steered round. A
hint that the kernel is vector code already turns it off, and means nothing to a GPU. Sub-groups
exist only in the vectoriser, so a kernel with warp operations must meet it.
"""

from __future__ import annotations

from numba_spirv.ir.unit import Unit


def decline_vectorizer(unit: Unit) -> None:
    for kernel in unit.kernels:
        kernel.declines_vectorizer = not kernel.uses_warps
