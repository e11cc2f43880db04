"""`load_mlir`: the kernels of an MLIR file, launched as Python kernels are."""

from __future__ import annotations

import dataclasses
import math
import os
from collections.abc import Iterator, Mapping
from typing import Any

from numba.core import types

from numba_spirv.abi import KernelBinary, LaunchFacts, Parameter, Precondition, Role, SourceLine
from numba_spirv.cache.kernels import KernelCache
from numba_spirv.dispatch import signatures
from numba_spirv.dispatch.arguments import ArgumentTypeError
from numba_spirv.dispatch.configuration import ConfiguredKernel, ForAll
from numba_spirv.dispatch.dispatcher import Dispatcher
from numba_spirv.dtypes import bfloat16, itemsize
from numba_spirv.errors import CompileError
from numba_spirv.frontend.function import ArgumentTypes
from numba_spirv.mlir_import import client
from numba_spirv.mlir_import.client import Argument, KernelSignature, Request
from numba_spirv.options import CompileOptions
from numba_spirv.runtime.streams import StreamLike
from numba_spirv.targets import GENERIC, Target

#: The element types that an array may have. A number is converted to the first.
_TYPES: dict[str, tuple[types.Type, ...]] = {
    **{f"i{n}": (types.Integer(f"int{n}"), types.Integer(f"uint{n}")) for n in (8, 16, 32, 64)},
    **{f"f{n}": (types.Float(f"float{n}"),) for n in (16, 32, 64)},
    "i1": (types.boolean,),
    "index": (types.int64, types.uint64),
    "bf16": (bfloat16,),
    "complex<f32>": (types.complex64,),
    "complex<f64>": (types.complex128,),
}
#: Loading needs no device, so it checks for one that can do everything.
_ANY_DEVICE = dataclasses.replace(GENERIC, sub_group_sizes=(4, 8, 16, 32, 64))


def _declared_type(argument: Argument) -> types.Type:
    scalar = _TYPES[argument.scalar][0]
    if argument.shape is not None:
        return types.Array(scalar, len(argument.shape) + len(argument.vector), "A")
    return types.UniTuple(scalar, *argument.vector) if argument.vector else scalar


def _accepts(argument: Argument, given: types.Type) -> bool:
    declared = _declared_type(argument)
    if argument.shape is None:
        return signatures.accepts(declared, given)
    if not (isinstance(given, types.Array) and given.aligned and given.ndim == declared.ndim):
        return False
    is_laid_out = argument.strides is not None or given.layout == "C"
    return is_laid_out and given.dtype in _TYPES[argument.scalar]


def _fixed_axes(argument: Argument) -> Iterator[tuple[int, int | None, int | None]]:
    """Each axis of an array, with the size and the stride in bytes that its type demands."""
    shape, size = (*(argument.shape or ()), *argument.vector), itemsize(_TYPES[argument.scalar][0])
    strides: list[int | None] = [None] * len(shape)
    if argument.strides is not None:
        size_of_vector = size * math.prod(argument.vector)
        strides = [None if step is None else step * size_of_vector for step in argument.strides]
        strides += [size * math.prod(shape[axis + 1 :]) for axis in range(len(strides), len(shape))]  # type: ignore[arg-type]
    if argument.shape is not None:
        yield from zip(range(len(shape)), shape, strides)


def _fits(position: int, argument: Argument) -> list[Precondition]:
    """What an array's Numba type leaves open."""
    checks = []
    for axis, size, stride in _fixed_axes(argument):
        pair = tuple(Parameter(role, (position,), axis) for role in (Role.SIZE, Role.BYTE_STRIDE))
        if size is not None:
            checks.append(Precondition(f"{{0}} == {size}", pair))
        if stride is not None:
            checks.append(Precondition(f"({{0}} < 2 or {{1}} == {stride})", pair))
    return checks


class _Compiler(KernelCache):
    """Takes the place of the way to the compiler of Python kernels. Nothing is kept on disk."""

    def __init__(self, py_func: Any, request: Request, signature: KernelSignature) -> None:
        super().__init__(py_func, False)
        self._request, self._declaration = request, signature

    def compile(
        self, function: Any, argtypes: Any, target: Target, facts: LaunchFacts
    ) -> KernelBinary:
        request = self._request._replace(target=target, kernel=self._declaration.name, facts=facts)
        binary = client.answer(request).output
        tests, parameters = [], list[Parameter]()
        for position, argument in enumerate(self._declaration.arguments):
            for check in _fits(position, argument):
                tests.append(
                    check.expression.format(*(f"{{{len(parameters) + n}}}" for n in (0, 1)))
                )
                parameters += check.parameters
        precondition = Precondition(" and ".join(tests), tuple(parameters)) if tests else None
        return dataclasses.replace(binary, precondition=precondition)


class _Dispatcher(Dispatcher):
    """The dispatcher of an empty Python function with the kernel's name and parameters."""

    def __init__(self, request: Request, signature: KernelSignature) -> None:
        names = ", ".join(f"arg{position}" for position in range(len(signature.arguments)))
        function = eval(f"lambda {names}: None", {"__name__": __name__})
        function.__name__ = function.__qualname__ = signature.name
        super().__init__(function, {"fp64": request.fp64})
        self._request, self._declaration = request, signature
        self._cache = _Compiler(function, request, signature)
        self.declared = [types.void(*map(_declared_type, signature.arguments))]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._request, self._declaration)

    def _definition(self) -> SourceLine:
        return self._declaration.where

    def _mismatch(self, position: int, got: str) -> ArgumentTypeError:
        reason = f"expected {self._declaration.arguments[position].text}, but got {got}"
        return ArgumentTypeError(self._blame((position,), reason))

    def _choose(self, given: ArgumentTypes) -> ArgumentTypes:
        for position, (argument, argtype) in enumerate(zip(self._declaration.arguments, given)):
            if not _accepts(argument, argtype):
                raise self._mismatch(position, str(argtype))
        return self.declared[0].args

    def _prepare(self, config: ConfiguredKernel, queue: Any, args: Any, prechecked: bool) -> Any:
        """A launcher only turns away an array that does not fit, and this says why."""
        self._choose(tuple(map(self._type_of, range(len(args)), args)))
        for position, (argument, array) in enumerate(zip(self._declaration.arguments, args)):
            for axis, size, stride in _fixed_axes(argument):
                length, step = array.shape[axis], array.strides[axis]
                if size not in (None, length) or (length > 1 and stride not in (None, step)):
                    got = f"an array of shape {array.shape} and strides {array.strides} in bytes"
                    raise self._mismatch(position, got)
        return super()._prepare(config, queue, args, prechecked)


class MlirKernel:
    """A kernel of an MLIR file. Launch it with `kernel[grid, block](*args)`."""

    def __init__(self, request: Request, signature: KernelSignature) -> None:
        unknown = [x.text for x in signature.arguments if x.scalar not in _TYPES]
        if signature.refusal or unknown:
            reason = signature.refusal or f"Python has no value to pass for {unknown[0]}"
            raise CompileError(reason, signature.where)
        self.name = signature.name
        #: The MLIR types of its arguments.
        self.argument_types = tuple(argument.text for argument in signature.arguments)
        self._dispatcher = _Dispatcher(request, signature)

    def __repr__(self) -> str:
        return f"<MLIR kernel {self.name}({', '.join(self.argument_types)})>"

    def __getitem__(self, configuration: Any) -> ConfiguredKernel:
        return self._dispatcher[configuration]

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        self._dispatcher(*args, **kwargs)

    def forall(
        self, ntasks: int, tpb: int = 0, stream: StreamLike = 0, sharedmem: int = 0
    ) -> ForAll:
        """A launch of at least `ntasks` threads. The kernel must guard against the surplus."""
        return self._dispatcher.forall(ntasks, tpb, stream, sharedmem)


class MlirModule(Mapping[str, MlirKernel]):
    """The kernels of an MLIR file, by their names."""

    def __init__(self, request: Request, found: list[KernelSignature]) -> None:
        self._request = request
        self._signatures = {signature.name: signature for signature in found}
        self._kernels: dict[str, MlirKernel] = {}

    def __getitem__(self, name: str) -> MlirKernel:
        if name not in self:
            raise KeyError(
                f"{self._request.filename} has no kernel {name!r}, only {', '.join(self)}"
            )
        if name not in self._kernels:
            self._kernels[name] = MlirKernel(self._request, self._signatures[name])
        return self._kernels[name]

    def __contains__(self, name: object) -> bool:
        return name in self._signatures

    def __iter__(self) -> Iterator[str]:
        return iter(self._signatures)

    def __len__(self) -> int:
        return len(self._signatures)


def load_mlir(source: str | bytes | os.PathLike[str], *, fp64: str | None = None) -> MlirModule:
    """The kernels in MLIR text, or in the file that `source` names. Loading needs no device.

    Each is compiled for the current device at its first launch. Raises `CompileError`, with MLIR's
    diagnostic, if the input is bad.
    """
    mode = CompileOptions.from_jit({"fp64": fp64}).fp64
    request = Request(*client.read(source), _ANY_DEVICE, mode)
    return MlirModule(request, client.answer(request._replace(stage=client.SIGNATURES)).output)
