"""Brings an MLIR file into the form that the passes expect, and runs them."""

from __future__ import annotations

import os
import pickle
import sys
from pathlib import Path

from mlir import ir

from numba_spirv.abi import SourceLine
from numba_spirv.backend import emit
from numba_spirv.errors import CompileError
from numba_spirv.ir import core
from numba_spirv.ir.unit import Unit
from numba_spirv.mlir_import import (
    control_and_memory_ops,
    index_to_i64,
    infer_address_spaces,
    link,
    make_kernels,
    parse,
    rewriter,
    scalarize,
)
from numba_spirv.mlir_import.client import Reply, Request
from numba_spirv.passes import pipeline

# These register their rules.
from numba_spirv.mlir_import import arith_ops, collective_ops, vector_ops  # noqa: F401  # isort: skip

_TO_BRANCHES = (
    "convert-linalg-to-loops,affine-expand-index-ops,lower-affine,func.func(lower-vector-mask),"
    "convert-complex-to-standard,convert-scf-to-cf"
)


def _prepare(request: Request) -> Unit:
    outer, entries = link.link(parse.parse(request.source, request.filename))
    unit = Unit(outer, [], request.target, request.fp64, private_abi=False)
    core.run_passes(unit.module, _TO_BRANCHES)
    rewriter.expand(unit, control_and_memory_ops.BRANCHES)
    infer_address_spaces.assign_address_spaces(unit, entries)
    scalarize.scalarize(unit)
    rewriter.expand(unit, rewriter.RULES)
    core.run_passes(unit.module, "arith-expand")
    index_to_i64.replace_index(unit)
    core.run_passes(unit.module, "cse")
    make_kernels.make_kernels(unit, entries)
    unit.module.verify()
    return unit


def _run(request: Request) -> Reply:
    if request.stage == "spirv":
        emit.warm_up()
    unit, folder = _prepare(request), pipeline.dump_folder()
    for stage, read in pipeline.stages(unit):
        if folder is not None:
            pipeline.dump(folder, Path(request.filename).stem.strip("<>"), stage, read())
        if stage == request.stage:
            break
    # With several kernels the sum says nothing, and the driver checks each at its launch.
    if len(unit.kernels) == 1 and unit.static_shared_bytes > unit.target.shared_memory:
        raise CompileError(
            f"this kernel takes {unit.static_shared_bytes} bytes of work-group memory, but the "
            f"limit on {unit.target.name} is {unit.target.shared_memory}"
        )
    return Reply(read(), unit.demoted)


def compile_here(request: Request) -> Reply:
    """Bad input may end the process that calls this."""
    core.CONTEXT.allow_unregistered_dialects = True
    try:
        with core.CONTEXT:
            reply = _run(request)
    except ir.MLIRError as error:
        reply = Reply(None, None, parse.describe(error, request.source, request.filename))
    except CompileError as error:
        reply = Reply(None, error.where, error.reason)
    finally:
        core.CONTEXT.allow_unregistered_dialects = False
    if reply.where is not None and reply.where.filename == parse.UNNAMED:
        return reply._replace(where=SourceLine(request.filename, reply.where.line))
    return reply


def serve() -> None:
    """Answer one request from standard input."""
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as replies:
        # Whatever else is printed must stay out of the reply.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        pickle.dump(compile_here(pickle.load(sys.stdin.buffer)), replies)
