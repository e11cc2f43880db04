"""Runs each region for all threads of a work-item: as vectors where that pays, else one by one.

Where the vector code rests on guesses, they are tested once for as long a run of threads as they
hold for. A thread that belongs to no such run, or to no whole vector, runs by itself in the
region's scalar function.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator

from mlir import ir

from numba_spirv.ir import cfg, core, markers
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.core import I1, I32, I64
from numba_spirv.ir.snapshot import Graph
from numba_spirv.ir.unit import Kernel, Unit
from numba_spirv.passes.cpu import cost_model
from numba_spirv.passes.cpu.bound_threads import busy_threads
from numba_spirv.passes.cpu.region_plan import Plan, Planner
from numba_spirv.passes.cpu.vectorize import checks
from numba_spirv.passes.cpu.vectorize.linearize import Linearizer
from numba_spirv.passes.cpu.vectorize.memory import MemoryAccesses
from numba_spirv.passes.cpu.vectorize.serial import is_serial
from numba_spirv.passes.cpu.vectorize.values import (
    LaneBuilder,
    Linear,
    Mask,
    Wide,
    plain,
)
from numba_spirv.targets import WARP_SIZE

#: Beyond these, inlining makes the driver's time grow faster than the kernel.
_MOST_INLINED_GATHERS, _MOST_INLINED_REGIONS = 16, 16
#: For each thread. Only a kernel's own variables go to the heap when they outgrow the stack.
_LARGEST_ON_STACK = 16 * 1024


class _RegionLoop:
    """Replaces the call of one region by its loop."""

    def __init__(
        self,
        unit: Unit,
        kernel: Kernel,
        call: ir.Operation,
        function: ir.Operation,
        helpers: set[str],
    ) -> None:
        self.unit, self.kernel, self.call, self.function = unit, kernel, call, function
        #: The functions for accesses and divisions that the module has by now.
        self.helpers = helpers
        self.graph = Graph(function)
        self.thread = self.graph.blocks[0].phis[0]

    def is_same_for_all(self) -> bool:
        """Whether running one thread is as good as running each."""
        calls = (x for x in self.graph.nodes if x.op is not None and x.name != "llvm.extractvalue")
        counts = any(is_serial(x) or "sub_group" in core.callee_of(x.op) for x in calls)
        return not counts and not core.is_used(self.thread.value)

    def _fills(self, lanes: int) -> bool:
        """Whether the threads are known to make whole vectors."""
        facts = self.unit.facts
        threads = (
            math.prod(facts.block_shape) if facts.block_shape else facts.whole_warps * WARP_SIZE
        )
        return self.kernel.row_axis is None and threads > 0 and threads % lanes == 0

    @contextlib.contextmanager
    def _variant(
        self, b: LaneBuilder, suffix: str, results: list[ir.Type]
    ) -> Iterator[tuple[str, list[Wide]]]:
        """A new function with the region's arguments, whose thread is the first of several."""
        name, b.loc = f"{core.symbol_of(self.function)}.{suffix}", self.function.location
        with b.in_new_function(
            name, [plain(x.type) for x in self.call.operands], results
        ) as function:
            first, *others = core.entry_block(function).arguments
            yield name, [Linear(first, 1), *map(Linear, others)]

    def _define_vector_code(self, b: LaneBuilder, plan: Plan) -> str:
        with self._variant(b, f"x{b.lanes}", []) as (name, arguments):
            mask = Mask()
            if plan.in_step and not self._fills(b.lanes):
                first, count = list(b.block.arguments)[:2]
                left = b.splat(b.resize(b.sub(count, first), I32))
                mask = Mask([b.cmp("slt", x, left) for x in b.parts(Linear(b.const(0, I32), 1))])
            compact = cost_model.count_gathers(plan.strides) > _MOST_INLINED_GATHERS
            Linearizer(b, plan.strides, MemoryAccesses(b, self.helpers, compact)).run(
                arguments, mask
            )
        return name

    def _define_check(self, b: LaneBuilder, plan: Plan) -> str:
        """Its second argument is the length of the run."""
        with self._variant(b, "holds", [I1]) as (name, arguments):
            last, memory = b.sub(b.block.arguments[1], 1), MemoryAccesses(b, self.helpers)
            b.op("func.return", [checks.guesses_hold(b, plan.strides, memory, arguments, last)])
        return name

    def build(self, inlined: bool) -> None:
        plan, b = Planner(self.unit, self.kernel, self.call, self.graph).plan(), self.unit.builder()
        if not inlined:
            self.call = _move_to_own_function(b, self.call)
        call, before = self.call, self.call.block
        rest = cfg.split_before(call)
        b.at_end(before)
        b.loc = call.location
        busy = busy_threads(b, self.graph, list(call.operands))
        latch, head = b.new_block(I64), b.new_block(I64)
        b.jump(head, [b.const(0)])
        b.at_end(latch)
        b.branch(b.cmp("slt", latch.arguments[0], busy), head, rest, list(latch.arguments))
        b.at_end(head)
        thread = head.arguments[0]
        if plan is None or not self._run_vectors(b, plan, thread, busy, latch):
            b.call(core.callee_of(call), [thread, *list(call.operands)[1:]], [])
            b.jump(latch, [b.add(thread, 1)])
        call.erase()

    def _run_vectors(
        self, b: Builder, plan: Plan, thread: ir.Value, busy: ir.Value, latch: ir.Block
    ) -> bool:
        """Returns whether they serve every thread. If not, `b` is left where one runs alone."""
        lanes, wide = plan.strides.lanes, LaneBuilder(self.unit.module, plan.strides.lanes)
        name = self._define_vector_code(wide, plan)
        count, *others = (b.resize(x, plain(x.type)) for x in list(self.call.operands)[1:])
        if plan.in_step or (self._fills(lanes) and not plan.strides.guesses):
            b.call(name, [thread, count, *others], [])
            b.jump(latch, [b.add(thread, lanes)])
            return True
        length = b.and_(b.sub(busy, thread), -lanes)
        fits = b.cmp("ne", length, 0)
        if plan.is_aligned:
            fits = b.and_(fits, b.cmp("eq", b.and_(thread, lanes - 1), 0))
        alone = b.if_then(fits)
        if plan.strides.guesses:
            check = self._define_check(wide, plan)

            def holds(threads: ir.Value) -> ir.Value:
                return b.call(check, [thread, threads, *others], [I1])[0]

            passed = b.new_block()
            b.branch(holds(b.const(lanes)), passed, alone)
            b.at_end(passed)
            is_long = checks.speak_for_runs(plan.strides)
            length = _longest_run(b, holds, length, lanes) if is_long else b.const(lanes)
        end, turn = b.add(thread, length), b.new_block(I64)
        b.jump(turn, [thread])
        b.at_end(turn)
        b.call(name, [turn.arguments[0], count, *others], [])
        following = b.add(turn.arguments[0], lanes)
        b.branch(b.cmp("slt", following, end), turn, latch, [following], [following])
        b.at_end(alone)
        return False


def _longest_run(
    b: Builder, holds: Callable[[ir.Value], ir.Value], length: ir.Value, lanes: int
) -> ir.Value:
    """Halves `length` until the guesses hold, as they do for one vector."""
    found, shorter, trial = b.new_block(), b.new_block(), b.new_block(I64)
    b.jump(trial, [length])
    b.at_end(trial)
    length = trial.arguments[0]
    b.branch(holds(length), found, shorter)
    b.at_end(shorter)
    b.jump(trial, [b.and_(b.arith("shrui", length, 1), -lanes)])
    b.at_end(found)
    return length


def _move_to_own_function(b: Builder, call: ir.Operation) -> ir.Operation:
    """Returns the call as it stands in a new function, which the kernel calls in its place."""
    callee, name = core.callee_of(call), f"{core.callee_of(call)}.all"
    b.before(call)
    with b.in_new_function(name, [x.type for x in call.operands], []) as function:
        function.attributes["no_inline"] = ir.UnitAttr.get()
        moved = b.op("func.call", list(b.block.arguments), callee=ir.FlatSymbolRefAttr.get(callee))
        b.op("func.return")
    call.attributes["callee"] = ir.FlatSymbolRefAttr.get(name)
    return moved


def loop_over_threads(unit: Unit) -> None:
    functions = {core.symbol_of(function): function for function in core.functions(unit.module)}
    helpers: set[str] = set()
    for kernel in unit.kernels:
        calls = core.operations_named(kernel.function, "func.call")
        calls = [call for call in calls if markers.FOR_EACH_THREAD in call.attributes]
        inlined = len(calls) <= _MOST_INLINED_REGIONS or unit.local_bytes > _LARGEST_ON_STACK
        for call in calls:
            del call.attributes[markers.FOR_EACH_THREAD]
            function = functions[core.callee_of(call)]
            loop = _RegionLoop(unit, kernel, call, function, helpers)
            if not loop.is_same_for_all():
                loop.build(inlined)
