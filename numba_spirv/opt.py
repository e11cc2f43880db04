"""Runs chosen passes on an MLIR file of any stage, and prints the result. It needs no device."""

from __future__ import annotations

import argparse
import dataclasses
import re
import sys
from collections.abc import Sequence
from typing import Any

from mlir import ir

from numba_spirv.abi import LaunchFacts, Parameter, Role
from numba_spirv.backend import to_llvm
from numba_spirv.errors import CompileError
from numba_spirv.ir import core
from numba_spirv.ir.markers import REPORT
from numba_spirv.ir.text import print_unit, read_kernel
from numba_spirv.ir.unit import Unit
from numba_spirv.passes import pipeline, tracing
from numba_spirv.targets import GENERIC, TARGETS

_CPU = dataclasses.replace(
    GENERIC,
    name="cpu",
    is_gpu=False,
    is_host=True,
    sub_group_sizes=(4, 8, 16, 32, 64),
    shared_memory=2**18,
)
_TARGETS = {"generic": GENERIC, "cpu": _CPU, **TARGETS}
_STAGES = {"to-flat": pipeline.TO_FLAT, "to-llvm": pipeline.TO_LLVM}


def _passes(names: str) -> list[pipeline.Pass]:
    known = {**_STAGES, **{name: (step,) for name, step in pipeline.named_passes().items()}}
    try:
        return [step for name in names.split(",") for step in known[name]]
    except KeyError as name:
        message = f"unknown pass {name}: choose from {', '.join(known)}"
        raise argparse.ArgumentTypeError(message) from None


def _setting(text: str) -> tuple[str, Any]:
    name, _, expression = text.partition("=")
    try:
        value = eval(expression or "True", {"Parameter": Parameter, "Role": Role})
    except Exception as error:
        raise argparse.ArgumentTypeError(f"cannot evaluate {expression}: {error}") from None
    return name, frozenset(value) if isinstance(value, set) else value


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m numba_spirv.opt", description=__doc__)
    add = parser.add_argument
    add("file", help="a gpu.module, or several with lines of `// -----` between them")
    add(
        "-p",
        "--passes",
        type=_passes,
        default=[],
        help="with commas between them. Each runs only where the pipeline would run it: "
        + ", ".join([*_STAGES, *pipeline.named_passes()]),
    )
    add("--target", choices=_TARGETS, default="generic")
    add("--portable", action="store_true", help="for any launcher, as an imported MLIR file is")
    settings: dict[str, Any] = {"type": _setting, "action": "append", "default": []}
    add("--fact", metavar="NAME[=PYTHON]", help="a field of LaunchFacts", **settings)
    add("--set", metavar="NAME[=PYTHON]", help="a field, as target.X, unit.X, kernel.X", **settings)
    add("--emit", choices=("mlir", "llvm"), default="mlir")
    return parser


def _changed(record: Any, settings: Sequence[tuple[str, Any]]) -> Any:
    fields = [field.name for field in dataclasses.fields(record)]
    for name, _ in settings:
        if name not in fields:
            raise ValueError(f"{type(record).__name__} has no {name}, only {', '.join(fields)}")
    return dataclasses.replace(record, **dict(settings))


def _read_unit(text: str, options: argparse.Namespace) -> Unit:
    settings: dict[str, list[tuple[str, Any]]] = {"target": [], "unit": [], "kernel": []}
    for name, value in options.set:
        owner, _, field = name.partition(".")
        if owner not in settings:
            raise ValueError(f"--set takes target.X, unit.X or kernel.X, not {name}")
        settings[owner].append((field, value))
    outer = ir.Module.parse(text)
    if [op.name for op in core.operations(outer.body)] != ["gpu.module"]:
        raise ValueError("the input must be one gpu.module")
    target = _changed(_TARGETS[options.target], settings["target"])
    unit = Unit(outer, [], target, private_abi=not options.portable)
    unit.facts = _changed(LaunchFacts(), options.fact)
    unit.externals[REPORT] = Parameter(Role.REPORT)
    functions = [f for f in core.functions(unit.module) if f.name == "gpu.func"]
    if not functions:
        raise ValueError("the input has no gpu.func")
    unit.kernels = [_changed(read_kernel(f), settings["kernel"]) for f in functions]
    return _changed(unit, settings["unit"])


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        with open(options.file) as file, core.CONTEXT:
            lines_before = 0
            for text in re.split(r"(?m)^// -----$", file.read()):
                # The padding keeps the line numbers of the file.
                unit = _read_unit("\n" * lines_before + text, options)
                lines_before += text.count("\n")
                pipeline.run(unit, options.passes, tracing.verify)
                print(to_llvm.translate(unit) if options.emit == "llvm" else print_unit(unit))
    except (OSError, ValueError, CompileError, ir.MLIRError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
