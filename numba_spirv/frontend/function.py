"""Python functions as device code: their typed specialisations, and calls between them."""

from __future__ import annotations

import inspect
import weakref
from collections.abc import Callable, Iterable, Sequence
from types import SimpleNamespace
from typing import Any

from numba.core import types
from numba.core.dispatcher import Dispatcher
from numba.core.errors import ForceLiteralArg, TypingError
from numba.core.target_extension import dispatcher_registry, jit_registry
from numba.core.typing import Signature, fold_arguments
from numba.core.typing.templates import make_concrete_template

from numba_spirv.frontend.pipeline import InliningPipeline, TypedFunction, type_function
from numba_spirv.frontend.target import SPIRV, compiling, descriptor
from numba_spirv.options import CompileOptions

ArgumentTypes = tuple[types.Type, ...]


class FunctionType(types.Dispatcher):
    """The type of a device function. It never becomes one of Numba's first-class functions."""

    def unify(self, context: Any, other: types.Type) -> None:
        return None


class DeviceFunction:
    """A Python function that is compiled for the device. Numba sees it as a dispatcher."""

    targetdescr = descriptor
    # What Numba's typing of `@overload(inline=...)` reads from a dispatcher.
    _compiler = SimpleNamespace(targetdescr=descriptor, pipeline_class=InliningPipeline, locals={})

    def __init__(
        self,
        py_func: Callable[..., Any],
        options: CompileOptions,
        signatures: Iterable[Signature] = (),
    ) -> None:
        self.py_func = py_func
        self.options = options
        self.declared: list[Signature] = list(signatures)
        #: The types of local variables that `@njit(locals=...)` fixes.
        self.local_types: dict[str, types.Type] = {}
        self.parameters = inspect.signature(py_func, follow_wrapped=False)
        self._typed: dict[ArgumentTypes, TypedFunction] = {}
        self._typing_depth = 0

    @property
    def numba_type(self) -> types.Type:
        return FunctionType(self)

    def typed(
        self, argtypes: Sequence[types.Type], return_type: types.Type | None = None
    ) -> TypedFunction:
        """The function's typed IR for these argument types."""
        argtypes = tuple(argtypes)
        with compiling():
            if argtypes not in self._typed:
                if return_type is None:
                    declared = (sig.return_type for sig in self.declared if sig.args == argtypes)
                    return_type = next(declared, None)
                self._typing_depth += 1
                try:
                    self._typed[argtypes] = type_function(
                        self.py_func, argtypes, return_type, self.options, self.local_types
                    )
                finally:
                    self._typing_depth -= 1
            return self._typed[argtypes]

    def specialisation(self, args: Sequence[types.Type], kws: Any) -> TypedFunction:
        """The specialisation that a call with these types reaches."""
        _, folded = self.fold_argument_types(args, kws)
        if self.declared:
            return self.typed(self._best_declared(folded).args)
        # One specialisation serves all constants, unless the function needs to see them.
        general = tuple(map(_without_number_literals, folded))
        if general == folded or folded in self._typed:
            return self.typed(folded)
        try:
            return self.typed(general)
        except (ForceLiteralArg, TypingError):
            return self.typed(folded)

    def _best_declared(self, args: ArgumentTypes) -> Signature:
        context = descriptor.typing_context
        given = tuple(
            context.resolve_value_type(arg.value) if isinstance(arg, types.Omitted) else arg
            for arg in args
        )
        sig = context.resolve_overload(self, self.declared, given, {})
        if sig is None:
            raise TypingError(
                f"{self.py_func.__name__} was called with ({', '.join(map(str, given))}), but it "
                f"is declared for {' and '.join(str(sig.args) for sig in self.declared)}"
            )
        return sig

    # The rest is the protocol through which Numba types a call to a dispatcher.

    @property
    def is_compiling(self) -> bool:
        """Never true, since Numba would then take over the typing of recursive calls."""
        return False

    @property
    def nopython_signatures(self) -> list[Signature]:
        return [typed.signature for typed in self._typed.values()]

    def fold_argument_types(self, args: Any, kws: Any) -> tuple[inspect.Signature, ArgumentTypes]:
        try:
            self.parameters.bind(*args, **dict(kws))
        except TypeError as error:
            raise TypingError(f"{self.py_func.__name__}(): {error}") from None
        folded = fold_arguments(
            self.parameters,
            args,
            dict(kws),
            lambda index, parameter, given: given,
            lambda index, parameter, default: types.Omitted(default),
            lambda index, parameter, rest: types.StarArgTuple(rest),
        )
        return self.parameters, tuple(folded)

    def get_call_template(self, args: Any, kws: Any) -> tuple[Any, Any, ArgumentTypes, dict]:
        name = self.py_func.__name__
        if self._typing_depth and self._is_recursive_call(args, kws):
            raise TypingError(
                f"{name} is recursive, and OpenCL forbids recursion. Write it as a loop, with a "
                "spirv.local.array as the stack if it needs one"
            )
        sig = self.specialisation(args, kws).signature
        return make_concrete_template(name, name, [sig]), self.parameters, sig.args, {}

    def _is_recursive_call(self, args: Any, kws: Any) -> bool:
        """A function may call itself with other types, as long as the chain ends."""
        _, folded = self.fold_argument_types(args, kws)
        general = tuple(map(_without_number_literals, folded))
        stack = descriptor.typing_context.callstack
        repeated = stack.match(self.py_func, general) or stack.match(self.py_func, folded)
        return bool(self.declared or repeated) or self._typing_depth > 32

    def get_overload(self, args: Sequence[types.Type]) -> TypedFunction:
        return self._typed[tuple(args)]


def _without_number_literals(argument: types.Type) -> types.Type:
    if isinstance(argument, types.IntegerLiteral | types.BooleanLiteral):
        return types.unliteral(argument)
    return argument


_twins: weakref.WeakKeyDictionary[Dispatcher, DeviceFunction] = weakref.WeakKeyDictionary()


def device_twin(dispatcher: Dispatcher) -> DeviceFunction:
    """The device function with the source of an `@njit` function, which stays untouched."""
    if dispatcher not in _twins:
        jit_options = {k: dispatcher.targetoptions.get(k) for k in ("fastmath", "boundscheck")}
        # Explicit signatures convert arguments and results, so they are part of the meaning.
        declared = [] if dispatcher._can_compile else dispatcher.nopython_signatures
        twin = DeviceFunction(dispatcher.py_func, CompileOptions.from_jit(jit_options), declared)
        twin.local_types = dict(dispatcher.locals)
        _twins[dispatcher] = twin
    return _twins[dispatcher]


def _jit_for_overloads(**jit_options: Any) -> Callable[[Any], DeviceFunction]:
    options = CompileOptions(fastmath=jit_options.get("fastmath") is True)
    return lambda py_func: DeviceFunction(py_func, options)


dispatcher_registry[SPIRV] = DeviceFunction
jit_registry[SPIRV] = _jit_for_overloads
