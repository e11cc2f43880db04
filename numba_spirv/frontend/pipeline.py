"""Runs stock Numba from bytecode to type inference, and stops there."""

from __future__ import annotations

import dis
import functools
import inspect
import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numba.core import analysis, bytecode, compiler, ir, types, untyped_passes
from numba.core.annotations.type_annotations import TypeAnnotation
from numba.core.errors import ForceLiteralArg, NumbaError, UnsupportedBytecodeError
from numba.core.registry import cpu_target
from numba.core.target_extension import target_override
from numba.core.typed_passes import type_inference_stage
from numba.core.typing import Signature, signature

from numba_spirv.abi import SourceLine
from numba_spirv.frontend.diagnostics import explain, refuse_objects, refuse_statements
from numba_spirv.frontend.target import descriptor
from numba_spirv.options import CompileOptions


@dataclass(eq=False)
class TypedFunction:
    """One specialisation of a Python function, as typed SSA IR."""

    py_func: Callable[..., Any]
    options: CompileOptions
    signature: Signature
    ir: ir.FunctionIR
    typemap: dict[str, types.Type]
    calltypes: dict[Any, Signature]

    @property
    def where(self) -> SourceLine:
        return SourceLine(self.py_func.__code__.co_filename, self.py_func.__code__.co_firstlineno)

    def annotate(self) -> str:
        """The source, with the IR and the types of each line."""
        args, result = self.signature.args, self.signature.return_type
        annotation = TypeAnnotation(self.ir, self.typemap, self.calltypes, (), None, args, result)
        return str(annotation.annotate())

    def listing(self) -> str:
        """The IR, followed by the type of each variable."""
        text = io.StringIO()
        self.ir.dump(file=text)
        text.writelines(f"{name} :: {kind}\n" for name, kind in sorted(self.typemap.items()))
        return text.getvalue()


class InliningPipeline(compiler.CompilerBase):
    """Numba builds one to type an `@overload(inline=...)`, and never runs it."""


def _prune_branches(state: Any) -> None:
    analysis.dead_branch_prune(state.func_ir, state.args)


def _inline_closures(state: Any) -> None:
    if any(inspect.iscode(constant) for constant in state.func_id.code.co_consts):
        untyped_passes.InlineClosureLikes().run_pass(state)


def _stock(numba_pass: type) -> Callable[[Any], Any]:
    return lambda state: numba_pass().run_pass(state)


# Numba's untyped pipeline, less its inlining of functions, which happens in MLIR. The passes
# are called directly: Numba's pass manager re-verifies the IR after each, which doubles the time.
_UNTYPED_PASSES = (
    _stock(untyped_passes.ExtractByteCode),
    _stock(untyped_passes.TranslateByteCode),
    _stock(untyped_passes.FixupArgs),
    _stock(untyped_passes.IRProcessing),
    _inline_closures,
    _stock(untyped_passes.RewriteSemanticConstants),
    _prune_branches,
    _stock(untyped_passes.GenericRewrites),
    _stock(untyped_passes.RewriteDynamicRaises),
    _stock(untyped_passes.MakeFunctionToJitFunction),
    _stock(untyped_passes.FindLiterallyCalls),
    _stock(untyped_passes.LiteralUnroll),
    _stock(untyped_passes.ReconstructSSA),
    _prune_branches,
    _stock(untyped_passes.LiteralPropagationSubPipelinePass),
    lambda state: refuse_objects(state.func_ir),
)


def _infer(
    py_func: Callable[..., Any],
    argtypes: tuple[types.Type, ...],
    return_type: types.Type | None,
    options: CompileOptions,
    local_types: dict[str, types.Type],
) -> TypedFunction:
    context, target = descriptor.typing_context, descriptor.target_context
    context.refresh()
    state = compiler.StateDict(
        typingctx=context,
        targetctx=target,
        func_id=bytecode.FunctionIdentity.from_function(py_func),
        args=argtypes,
        return_type=return_type,
        locals=dict(local_types),
        flags=compiler.Flags(),
        status=compiler._CompileStatus(can_fallback=False),
        parfor_diagnostics=compiler.ParforDiagnostics(),
        func_ir=None,
        typemap=None,
        calltypes=None,
        metadata={},
    )
    for run in _UNTYPED_PASSES:
        run(state)
    typemap, result, calltypes, _ = type_inference_stage(
        context, target, state.func_ir, argtypes, return_type, state.locals
    )
    sig = signature(result, *argtypes)
    return TypedFunction(py_func, options, sig, state.func_ir, typemap, calltypes)


@functools.cache
def _load_stock_overloads() -> None:
    with target_override("cpu"):
        cpu_target.target_context.refresh()


def type_function(
    py_func: Callable[..., Any],
    argtypes: tuple[types.Type, ...],
    return_type: types.Type | None,
    options: CompileOptions,
    local_types: dict[str, types.Type],
) -> TypedFunction:
    """Type `py_func`, or raise a CompileError. Call it inside `compiling()`."""
    refuse_statements(py_func, dis.get_instructions(py_func))
    while True:
        # Most kernels need none of Numba's own overloads, which take half a second to import.
        complete = _load_stock_overloads.cache_info().currsize
        try:
            return _infer(py_func, argtypes, return_type, options, local_types)
        except ForceLiteralArg:
            raise
        except (NumbaError, UnsupportedBytecodeError) as error:
            if complete:
                raise explain(error, py_func) from None
            _load_stock_overloads()
