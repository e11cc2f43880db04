"""Another name for `numba_spirv.spirv`, so that a numba.cuda program changes only its import."""

import sys
from typing import TYPE_CHECKING

from numba_spirv import spirv

if TYPE_CHECKING:
    from numba_spirv.spirv import *  # noqa: F403

sys.modules[__name__] = spirv
