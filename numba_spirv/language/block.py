"""What the threads of a block compute together. Those that have returned take no part."""

from numba_spirv.language.collectives import collectives_of

_FUNCTIONS = collectives_of(__name__)
globals().update(_FUNCTIONS)
__all__ = list(_FUNCTIONS)
