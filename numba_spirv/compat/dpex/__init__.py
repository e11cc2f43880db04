"""numba-dpex's kernel API, as of 0.23. Nothing here imports Numba before a program asks for it."""

from __future__ import annotations

import sys

from numba_spirv.compat.aliases import AliasFinder

_API, _TYPES = f"{__name__}.kernel_api", f"{__name__}.signature_types"
_API_PARTS = "atomic_ref barrier index_space_ids local_accessor memory_enums private_array ranges"
_TYPE_PARTS = "kernel_api kernel_api.index_space_ids kernel_api.local_accessor"
_FINDER = AliasFinder(
    {
        "numba_dpex": f"{__name__}.package",
        "numba_dpex.experimental": f"{__name__}.package",
        "numba_dpex.kernel_api": _API,
        **{f"numba_dpex.kernel_api.{part}": _API for part in _API_PARTS.split()},
        "numba_dpex.core": f"{__name__}.package",
        "numba_dpex.config": "numba.core.config",
        "numba_dpex.core.config": "numba.core.config",
        "numba_dpex.core.exceptions": f"{__name__}.exceptions",
        "numba_dpex.core.types": _TYPES,
        **{f"numba_dpex.core.types.{part}": _TYPES for part in _TYPE_PARTS.split()},
    }
)
#: dpctl's arrays have moved to dpnp since numba-dpex's last release.
_MOVED = AliasFinder({"dpctl.tensor": "dpnp.tensor"})


def serve() -> None:
    """Serve `numba_dpex` and `dpctl.tensor`, behind any that are installed."""
    if _FINDER not in sys.meta_path:
        sys.meta_path += [_FINDER, _MOVED]
