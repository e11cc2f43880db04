# For type checkers. At run time this is cuda.py, and its submodules are served on request.
from typing import Any

from numba_spirv.spirv import *  # noqa: F403

def __getattr__(name: str) -> Any: ...
