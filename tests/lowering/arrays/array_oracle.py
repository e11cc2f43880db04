"""Runs one piece of source as a kernel and as plain NumPy, for tests to compare."""

import textwrap
from types import SimpleNamespace

import numba
import numpy as np

from numba_spirv import spirv

_MEMORY = SimpleNamespace(array=np.zeros, array_like=lambda array: array)
_NUMPY = SimpleNamespace(
    shared=_MEMORY, local=_MEMORY, const=_MEMORY, jit=lambda function: function
)


def define(body, parameters, module=spirv, prelude="", **names):
    """The function with this body, which sees `module` as `spirv`."""
    lines = textwrap.indent(textwrap.dedent(body), "    ")
    source = f"{textwrap.dedent(prelude)}\ndef kernel({', '.join(parameters)}):\n{lines}\n"
    namespace = {"np": np, "numba": numba, "spirv": module, **names}
    exec(source, namespace)
    return namespace["kernel"]


def launch(body, options=None, **arguments):
    """Run the body in one thread. Returns the kernel."""
    kernel = spirv.jit(**(options or {}))(define(body, arguments))
    kernel[1, 1](*arguments.values())
    spirv.synchronize()
    return kernel


class Twins:
    """A kernel, and the same source in NumPy."""

    def __init__(self, body, parameters, options=None, **names):
        self.kernel = spirv.jit(**(options or {}))(define(body, parameters, **names))
        self.numpy = define(body, parameters, _NUMPY, **names)

    def check(self, *arguments):
        """Both must leave the same values in their copies of the arrays."""
        found, expected = (
            [x.copy("K") if isinstance(x, np.ndarray) else x for x in arguments] for _ in range(2)
        )
        self.numpy(*expected)
        self.kernel[1, 1](*found)
        for x, y in zip(found, expected):
            np.testing.assert_array_equal(x, y)


def matches_numpy(body, names=None, options=None, **arguments):
    """Assert that the body does to its arguments what NumPy does. Returns the kernel."""
    twins = Twins(body, arguments, options, **(names or {}))
    twins.check(*arguments.values())
    return twins.kernel
