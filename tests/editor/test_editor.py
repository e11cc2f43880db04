"""What `help()`, completion and a type checker see."""

import inspect
import pydoc
import re
import subprocess
import sys
from pathlib import Path

import write_interface

from numba_spirv import spirv

ROOT = Path(__file__).parents[2]
PROGRAM = """
from numba_spirv import cuda, spirv
from numba_spirv.cuda.random import create_xoroshiro128p_states

reveal_type(spirv.grid(1))
reveal_type(cuda.grid(2))
reveal_type(cuda.threadIdx.x)
reveal_type(spirv.float4(1, 2, 3, 4).w)
reveal_type(spirv.libdevice.sincosf(1.0))
reveal_type(spirv.any_sync(0xFFFFFFFF, True))
spirv.shared.array(64)
spirv.threadIdx.w
spirv.random.create_xoroshiro128p_states()
"""


def test_help_shows_what_a_kernel_passes():
    assert "grid(ndim: int) -> int" in pydoc.plain(pydoc.render_doc(spirv.grid))
    assert str(inspect.signature(spirv.libdevice.ldexp)) == "(x: float, y: int, /) -> float"
    assert list(inspect.signature(spirv.block.reduce).parameters) == ["x", "op"]
    assert "Signature" not in pydoc.render_doc(spirv.atomic)
    assert {"x", "y", "z"} <= set(dir(spirv.threadIdx))


def test_the_interface_is_current():
    assert write_interface.PATH.read_text() == write_interface.text(), "run write_interface.py"


def test_a_type_checker_passes_the_examples_and_finds_mistakes(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\nmypy_path = {ROOT}\ncheck_untyped_defs = True\nfollow_imports = silent\n"
        "[mypy-numba.*,llvmlite.*,mlir.*,dpctl.*,dpnp.*,dask.*,distributed.*,matplotlib.*,torch.*]\n"
        "follow_imports = skip\nfollow_imports_for_stubs = True\nignore_missing_imports = True\n"
    )
    command = [sys.executable, "-m", "mypy", "program.py", *map(str, ROOT.glob("examples/*.py"))]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    revealed = re.findall(r'Revealed type is "(.*)"', report.replace("builtins.", ""))
    assert revealed == ["int", "tuple[int, int]", "int", "float", "tuple[float, float]", "bool"]
    errors = re.findall(r"^(\S+): error", report, re.MULTILINE)
    assert errors == [f"program.py:{line}" for line in (11, 12, 13)], report


def test_help_and_completion_leave_out_the_implementation():
    assert "Its x, y and z are ints" in pydoc.render_doc(spirv.threadIdx)
    assert "float32x2(x, y) makes" in pydoc.render_doc(spirv.float2)
    assert dir(spirv.shared) == ["array"]
