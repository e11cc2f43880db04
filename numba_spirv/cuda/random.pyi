from numba_spirv.library.random import *  # noqa: F403
