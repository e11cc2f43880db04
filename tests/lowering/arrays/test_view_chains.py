"""Random chains of view operations give NumPy's shape, strides, elements and errors.

VIEW_CHAINS sets the number of chains for each address space and index width.
"""

import os

import numpy as np
import pytest
from array_oracle import define
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from numba_spirv import spirv

EXAMPLES = int(os.environ.get("VIEW_CHAINS", 12))
ROOM = 2048
DTYPES = ["uint8", "int16", "int32", "int64"]
BASES = {
    "global": "v = a",
    "shared": "v = spirv.shared.array({shape}, np.int32)\nv[...] = a",
    "local": "v = spirv.local.array({shape}, np.int32)\nv[...] = a",
}


@spirv.jit(device=True)
def describe_and_mark(view, layout, items):
    for axis in range(view.ndim):
        layout[0, axis], layout[1, axis] = view.shape[axis], view.strides[axis]
    for number, position in enumerate(np.ndindex(view.shape)):
        items[number] = view[position]
        view.flat[number] = number % 100


class Numbers:
    """Spells each integer as a constant, or as a value that the kernel reads when it runs."""

    def __init__(self, draw):
        self.draw, self.values = draw, []

    def spell(self, number):
        if number is None:
            return ""
        if self.draw(st.booleans()):
            return str(number)
        self.values.append(number)
        return f"n[{len(self.values) - 1}]"


def indexing(draw, numbers, view):
    bound = st.none() | st.integers(-8, 8)
    step = st.sampled_from([None, None, 1, -1, 2, -2, 3, -5])
    parts = []
    for size in view.shape:
        kind = draw(st.sampled_from(["slice", "slice", "stride", "whole", "integer"]))
        # One axis always stays, since Numba makes a scalar of a 0-D view.
        keeps_an_axis = len(parts) < view.ndim - 1 or any(":" in part for part in parts)
        if kind == "integer" and size and keeps_an_axis:
            parts.append(numbers.spell(draw(st.integers(-size, size - 1))))
        else:
            ends = [draw(bound) if kind == "slice" else None for _ in range(2)]
            stride = None if kind == "whole" else draw(step)
            parts.append(":".join(map(numbers.spell, [*ends, stride])))
    if len(parts) > 1 and draw(st.booleans()):
        first = draw(st.integers(0, len(parts) - 1))
        parts[first : draw(st.integers(first + 1, len(parts)))] = ["..."]
    if parts[-1] == "..." and draw(st.booleans()) and len(parts) > 1:
        parts.pop()
    if view.ndim < 4 and draw(st.integers(0, 3)) == 0:
        parts.insert(draw(st.integers(0, len(parts))), "None")
    return f"v[{', '.join(parts)}]"


def reshaping(draw, numbers, view):
    shape, rest = [], view.size
    for _ in range(draw(st.integers(0, 3))):
        shape.append(draw(st.sampled_from([x for x in range(1, 13) if rest % x == 0])))
        rest //= shape[-1]
    shape = list(draw(st.permutations([*shape, rest + (draw(st.integers(0, 15)) == 15)])))
    if draw(st.booleans()):
        shape[draw(st.integers(0, len(shape) - 1))] = -1
    extents = ", ".join(map(numbers.spell, shape))
    return draw(st.sampled_from([f"v.reshape({extents})", f"v.reshape(({extents},))"]))


def transposing(draw, numbers, view):
    axes = draw(st.permutations(range(view.ndim)))
    spelled = [numbers.spell(axis - view.ndim * draw(st.booleans())) for axis in axes]
    options = ["v.T", f"v.transpose({', '.join(spelled)})", f"v.swapaxes({spelled[0]}, -1)"]
    return draw(st.sampled_from(options))


def retyping(draw, numbers, view):
    return f"v.view(np.{draw(st.sampled_from(DTYPES))})"


def flattening(draw, numbers, view):
    return "v.ravel()"


def apply(step, view, values):
    """NumPy's view. A step that NumPy could only take by copying is an error in a kernel."""
    result = eval(step, {"np": np, "v": view, "n": values})
    if result.size and not np.shares_memory(result, view):
        raise ValueError("needs a copy")
    return result


@pytest.mark.parametrize("space", BASES)
@seed(2026)
@settings(
    max_examples=EXAMPLES,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(data=st.data())
def test_random_chains(both_index_widths, space, data):
    draw, numbers = data.draw, Numbers(data.draw)
    shape = draw(st.sampled_from([(4, 6, 4), (6, 8), (24,), (2, 3, 2, 4), (3, 1, 8)]))
    order = draw(st.sampled_from("CF")) if space == "global" else "C"
    a = np.random.default_rng(0).integers(-(2**31), 2**31, shape, np.int32).copy(order)
    view = expected = a.copy("K")
    lines, refused = [BASES[space].format(shape=shape), "base = v"], False
    operations = [indexing, indexing, indexing, reshaping, transposing, retyping, flattening]
    for operation in draw(st.lists(st.sampled_from(operations), min_size=2, max_size=6)):
        step = operation(draw, numbers, view)
        try:
            view = apply(step, view, numbers.values)
        except ValueError:
            refused = draw(st.integers(0, 3)) == 3
            if not refused:
                continue
        lines.append(f"v = {step}")
        if refused:
            break
    lines += ["describe_and_mark(v, layout, items)"]
    lines += [] if space == "global" else ["a[...] = base"]
    source = "\n".join(lines)
    function = define(source, ["a", "n", "layout", "items"], describe_and_mark=describe_and_mark)
    layout, items = np.zeros((2, 4), np.int64), np.zeros(ROOM, np.int64)
    arguments = a, np.array([*numbers.values, 0]), layout, items
    if refused:
        with pytest.raises(ValueError):
            spirv.jit(function)[1, 1](*arguments)
        return
    spirv.jit(function)[1, 1](*arguments)
    context = f"{source}\nn = {numbers.values}"
    assert tuple(layout[0, : view.ndim]) == view.shape, context
    for size, found, stride in zip(view.shape, layout[1], view.strides):
        assert found == stride or size == 1 or not view.size, context
    assert items[: view.size].tolist() == view.ravel().tolist(), context
    view[...] = np.arange(view.size).reshape(view.shape) % 100
    np.testing.assert_array_equal(a, expected, context)
