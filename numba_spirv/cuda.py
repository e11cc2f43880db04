"""Another name for `numba_spirv.spirv`, so that a numba.cuda program changes only its import."""

import sys

from numba_spirv import spirv

sys.modules[__name__] = spirv
