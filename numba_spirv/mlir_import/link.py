"""Gathers a file's kernels, and the functions and globals that they use, in one `gpu.module`.

Until `kernels` has run, a kernel is a `func.func`, which is what upstream passes work on.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from mlir import ir

from numba_spirv.errors import CompileError
from numba_spirv.ir import core, opencl
from numba_spirv.ir.builder import Builder, segments
from numba_spirv.mlir_import import parse
from numba_spirv.mlir_import.rewriter import nested_operations
from numba_spirv.targets import WARP_SIZE

_MODULES = ("builtin.module", "gpu.module")
_FUNCTIONS = ("func.func", "gpu.func")
#: The attribute in which each operation names a symbol.
_REFERENCES = {"func.call": "callee", "memref.get_global": "name"}


class Entry(NamedTuple):
    """A kernel."""

    name: str
    sub_group_size: int


def _members(module: ir.Operation) -> list[ir.Operation]:
    return [op for block in module.regions[0].blocks for op in core.operations(block)]


def _kernels(module: ir.Operation) -> Iterator[ir.Operation]:
    for op in _members(module):
        if op.name in _MODULES:
            yield from _kernels(op)
        elif op.name in _FUNCTIONS and module.name == "gpu.module":
            if "gpu.kernel" in op.attributes and _is_defined(op):
                yield op


def _is_defined(op: ir.Operation) -> bool:
    if op.name == "memref.global":
        return "initial_value" in op.attributes
    return bool(len(op.regions[0].blocks))


def _sub_group_size(kernel: ir.Operation) -> int:
    abi = dict(kernel.attributes).get("spirv.entry_point_abi", "")
    asked = re.search(r"subgroup_size = (\d+)", str(abi))
    return int(asked[1]) if asked else WARP_SIZE


def _symbol_type(op: ir.Operation) -> ir.Type:
    return op.attributes["type" if op.name == "memref.global" else "function_type"].value


class _Linker(Builder):
    def __init__(self, module: ir.Operation) -> None:
        super().__init__(module)
        #: The new name of each symbol that has been asked for.
        self.names: dict[ir.Operation, str] = {}
        self.pending: list[ir.Operation] = []
        self.tables: dict[ir.Operation, dict[str, ir.Operation]] = {}
        self.taken: set[str] = set()

    def fresh(self, name: str) -> str:
        candidate, number = name, 0
        while candidate in self.taken:
            number += 1
            candidate = f"{name}_{number}"
        self.taken.add(candidate)
        return candidate

    def want(self, symbol: ir.Operation, name: str) -> str:
        if symbol not in self.names:
            self.names[symbol] = name if opencl.builtin_name(name) else self.fresh(name)
            self.pending.append(symbol)
        return self.names[symbol]

    def look_up(self, scope: ir.Operation | None, name: str) -> ir.Operation | None:
        """The nearest definition, or else the nearest declaration."""
        found = []
        while scope is not None:
            scope = scope.operation
            if scope not in self.tables:
                symbols = (x for x in _members(scope) if x.name in (*_FUNCTIONS, "memref.global"))
                self.tables[scope] = {core.symbol_of(op): op for op in symbols}
            found += [self.tables[scope][name]] if name in self.tables[scope] else []
            scope = scope.parent
        return next(filter(_is_defined, found), found[0] if found else None)

    def restore(self, op: ir.Operation) -> ir.Operation:
        """Undo what `reading` did to get the operation past the parser."""
        for prefix, name in (
            (parse.CALL, "func.call"),
            (parse.GET_GLOBAL, "memref.get_global"),
        ):
            if op.name.startswith(prefix):
                self.before(op)
                symbol = {_REFERENCES[name]: ir.FlatSymbolRefAttr.get(op.name[len(prefix) :])}
                new = self.op(name, op.operands, [x.type for x in op.results], **symbol)
                core.replace(op, *new.results)
                return new
        return op

    def resolve(self, use: ir.Operation, scope: ir.Operation) -> None:
        """A use of what is nowhere to be found is left for MLIR's verifier to report."""
        key = _REFERENCES[use.name]
        name = use.attributes[key].value
        symbol = self.look_up(scope, name)
        if symbol is None:
            return
        is_external = symbol.name in _FUNCTIONS and not _is_defined(symbol)
        if is_external and not opencl.builtin_name(name):
            reason = f"@{name} has no body in this file, and is no mangled OpenCL built-in"
            raise CompileError(reason, core.source_of(use))
        if "gpu.kernel" in symbol.attributes:
            raise CompileError(f"@{name} is a kernel, and cannot be called", core.source_of(use))
        # A driver takes a function with a name such as "dot" or "_Z3dot" for its own.
        new = self.want(symbol, name if is_external else f"file.{name}")
        use.attributes[key] = ir.FlatSymbolRefAttr.get(new)

    def reserve(self, argument: ir.Value, is_shared: bool, owner: str) -> ir.Value:
        """The memory of one of a `gpu.func`'s attributions."""
        if not is_shared:
            return self.value(
                "memref.alloca", [], argument.type, operandSegmentSizes=segments(0, 0)
            )
        name = self.fresh(f"{owner}.shared")
        with self.inside(self.module.regions[0].blocks[0]):
            self.op(
                "memref.global",
                sym_name=ir.StringAttr.get(name),
                sym_visibility=ir.StringAttr.get("private"),
                type=ir.TypeAttr.get(argument.type),
                is_attribution=ir.UnitAttr.get(),
            )
        return self.value(
            "memref.get_global", [], argument.type, name=ir.FlatSymbolRefAttr.get(name)
        )

    def replace_attributions(self, original: ir.Operation, function: ir.Operation) -> None:
        block, count = core.entry_block(function), len(_symbol_type(original).inputs)
        shared = getattr(dict(original.attributes).get("workgroup_attributions"), "value", 0)
        self.at_start(block)
        for index, argument in enumerate(list(block.arguments)[count:]):
            if not argument.type.has_static_shape:
                reason = "the shape of an attribution must be static"
                raise CompileError(reason, core.source_of(original))
            argument.replace_all_uses_with(
                self.reserve(argument, index < shared, self.names[original])
            )
        while len(block.arguments) > count:
            block.erase_argument(count)

    def bring(self, original: ir.Operation) -> None:
        name, body = self.names[original], self.module.regions[0].blocks[0]
        self.loc = original.location
        self.at_end(body)
        if original.name == "memref.global":
            copy = original.clone(self.point).operation
            copy.attributes["sym_name"] = ir.StringAttr.get(name)
            copy.attributes["sym_visibility"] = ir.StringAttr.get("private")
            return
        if not _is_defined(original):
            if name not in core.symbols(self.module):
                ir_type = _symbol_type(original)
                self.at_start(body)
                self.function(name, ir_type.inputs, ir_type.results)
            return
        # A new function has none of the attributes that were meant for other compilers.
        function = self.function(
            name, _symbol_type(original).inputs, _symbol_type(original).results
        )
        copy = original.clone(self.point).operation
        for block in list(copy.regions[0].blocks):
            block.append_to(function.regions[0])
        copy.erase()
        if "gpu.kernel" in original.attributes:
            del function.attributes["sym_visibility"]
        self.replace_attributions(original, function)
        for op in map(self.restore, list(nested_operations(function))):
            if op.name in _REFERENCES:
                self.resolve(op, original.parent)
            elif op.name == "gpu.return":
                self.before(op)
                self.op("func.return", op.operands)
                op.erase()


def _outline_launches(part: ir.Module) -> None:
    """Constants stay inside the new kernel. All else that it uses becomes an argument."""
    if any(op.name == "gpu.launch" for op in nested_operations(part.operation)):
        core.run_passes(part.operation, "gpu-launch-sink-index-computations,gpu-kernel-outlining")


def link(parts: list[ir.Module], only: str | None = None) -> tuple[ir.Module, list[Entry]]:
    """A kernel keeps its name. If an earlier one has it, its module's name goes in front."""
    for part in parts:
        _outline_launches(part)
    kernels = [kernel for part in parts for kernel in _kernels(part.operation)]
    if not kernels:
        raise CompileError(
            "the file has no gpu.module with a gpu.func that is marked `kernel`, and no gpu.launch"
        )
    outer = ir.Module.parse("gpu.module @kernels {}")
    linker = _Linker(outer.body.operations[0].operation)
    linker.module.attributes["sym_name"] = kernels[0].parent.attributes["sym_name"]
    first = {core.symbol_of(kernel): kernel for kernel in reversed(kernels)}
    for name, kernel in reversed(first.items()):
        linker.want(kernel, name)
    entries = []
    for kernel in kernels:
        name = linker.want(kernel, f"{core.symbol_of(kernel.parent)}_{core.symbol_of(kernel)}")
        if only in (None, name):
            entries.append(Entry(name, _sub_group_size(kernel)))
    linker.pending = [kernel for kernel in kernels if only in (None, linker.names[kernel])]
    for symbol in linker.pending:
        linker.bring(symbol)
    linker.module.verify()
    return outer, entries
