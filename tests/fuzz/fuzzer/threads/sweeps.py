"""Every combination of a few small choices, round one feature at a time."""

import itertools
import random
import textwrap
from typing import NamedTuple

import numpy as np

from fuzzer.threads import addresses, groups, idioms, waiting
from fuzzer.threads.idioms import FULL
from fuzzer.threads.launches import BLOCKS, Launch, ThreadCase, parameters, prologue
from fuzzer.threads.model import Model

_ROW, _WARPS_AND_A_PART = ((2,), (64,)), ((2,), (45,))

_FIELDS = {
    "x": "a", "v": "(mine + a)", "c": "(mine > 1)", "k": 1, "m": FULL, "section": waiting.SECTION,
    "lanes": "((1 << width) - 1)", "lock": "locks[bid, 1]", "sums": "tally[bid, 1]", "turns": "p",
}  # fmt: skip


class Program(NamedTuple):
    """Statements that leave their result in `a`, and the grids and blocks to run them in."""

    name: str
    body: str
    shapes: tuple = (_WARPS_AND_A_PART,)
    element_type: type = np.int32


def _indented(text, levels=1):
    return textwrap.indent(text.strip("\n"), "    " * levels)


def _within(context, piece):
    """`context` with `piece` in place of each line `...`."""
    return "\n".join(
        _indented(piece, line.index(".") // 4) if line.strip() == "..." else line
        for line in context.split("\n")
    )


def _each(*tables):
    for choice in itertools.product(*(table.items() for table in tables)):
        names, values = zip(*choice)
        yield " / ".join(names), *values


def _named(*texts):
    return {text: text for text in texts}


def _conditions():
    tests = _named(
        "common[q] > 2 and mine > 2", "mine > 2 and common[q] > 2", "common[q] > 2 or mine > 2",
        "mine > 2 or common[q] > 2", "(mine > 2) & (common[q] > 2)", "common[q] > 2 and a > mine",
    )  # fmt: skip
    jumps = {
        "break": "b = 1\nbreak", "continue": "continue", "count": "b += 1",
        "return": "out[1, me] = a\nreturn",
    }  # fmt: skip
    loops = {
        "one loop": "for q in range(common.size):\n    ...\n    a += common[q]\na += 100 * q",
        "with an atomic": "for q in range(common.size):\n    spirv.atomic.add(rows, (me, 0), 1)\n"
        "    ...\n    a += 1",
        "own length": "q = 0\nwhile q < me % 7:\n    q += 1\n    a += q\n    ...\n    a += 1",
        "inner loop": "for r in range(p):\n    for q in range(r, 6):\n        ...\n"
        "        a += common[q]\n    a += b",
        "outer loop": "for q in range(6):\n    for r in range(mine):\n        if r > q:\n"
        "            break\n        a += 1\n    ...\n    a += 2",
    }
    for name, loop, test, jump in _each(loops, tests, jumps):
        body = _within(loop, f"if {test}:\n{_indented(jump)}")
        yield Program(name, f"b = 0\n{body}\nout[2, me] = b")


_ROUND_BARRIERS = {
    "plain": "...",
    "after a guard": "if me >= n:\n    return\n...",
    "after scattered returns": "if mine == 3:\n    return\n...",
    "in a loop that threads leave": "for q in range(p):\n    if mine == q:\n        return\n"
    "    ...",
    "in some blocks": "b = mine * 3\nif bid == 1:\n    ...\na += b",
    "with live values": "b = 0\nwhile b < mine:\n    b += 2\nown = helper_pair(b, me)\n"
    "f = float32(b) / 2\nodd = mine & 1 == 1\n...\na += own[odd & 1] + int64(f * 4)",
}


def _barriers():
    for name, context, piece in _each(_ROUND_BARRIERS, idioms.BARRIERS):
        yield Program(name, _within(context, piece))


def _folds():
    contexts = {x: _ROUND_BARRIERS[x] for x in ("in some blocks", "in a loop that threads leave")}
    for name, group, context, piece in _each(_named("block", "warp"), contexts, groups.FOLDS):
        fields = _FIELDS | {"g": group, "place": "tid" if group == "block" else "lane"}
        yield Program(name, idioms.fill(_within(context, piece), **fields))


def _grid_barriers():
    contexts = _ROUND_BARRIERS | {
        "in a loop that ends on data": "while tally[0, 1, 0] < 150:\n    ...\n"
        "    spirv.atomic.add(tally, (0, 1, 0), 1)\n    spirv.cg.this_grid().sync()",
    }
    for name, context, piece in _each(contexts, groups.GRID_BARRIERS):
        yield Program(name, _within(context, piece))


def _warps():
    contexts = {
        "plain": ("...", {}),
        "both sides": ("if mine & 1:\n    ...\n    a += 1\nelse:\n    a += 2\n    ...", {}),
        "some lanes": (
            f"some = spirv.ballot_sync({FULL}, mine > 2)\nif mine > 2:\n    ...",
            {"m": "some", "lanes": "some"},
        ),
        "two halves": (
            "half = 0xFFFF << (lane & 16)\nhere = half & (1 << width) - 1\n...",
            {"m": "half", "lanes": "here"},
        ),
        "after returns": (
            f"if mine == 3:\n    return\nhere = spirv.ballot_sync({FULL}, True)\n...",
            {"lanes": "here"},
        ),
        "in a loop that lanes leave": (
            f"here = spirv.ballot_sync({FULL}, mine > 0)\nq = 0\nwhile q < mine:\n    ...\n"
            "    q += 1\n    here = spirv.ballot_sync(here, q < mine)",
            {"m": "here", "lanes": "here"},
        ),
    }
    for name, (context, fields), piece in _each(contexts, idioms.WARP_OPERATIONS):
        yield Program(name, idioms.fill(_within(context, piece), **_FIELDS | fields))
    after = {name: idioms.WARP_OPERATIONS[name] for name in ("shfl_xor", "ballot", "syncwarp")}
    for name, tangle, piece in _each(idioms.TANGLES, after):
        yield Program(name, tangle + piece)


def _in_step():
    contexts = {
        "plain": "...",
        "in a loop": "for q in range(p):\n    ...",
        "after threads part": "for q in range(mine):\n    a += q\n...",
    }
    for name, context, piece in _each(contexts, idioms.IN_STEP):
        yield Program(name, _within(context, piece), (_ROW, _WARPS_AND_A_PART))


def _waiting():
    memories = {"global": "locks[bid, 1]", "shared": "latches[1]"}
    contexts = {"all": "...", "some, often": "for q in range(mine % 3):\n    ..."}
    for name, lock, context, piece in _each(memories, contexts, waiting.LOCKS):
        yield Program(name, idioms.fill(_within(context, piece), **_FIELDS | {"lock": lock}))
    for name, lock, piece in _each(memories, waiting.WAITS):
        yield Program(name, idioms.fill(piece, **_FIELDS | {"lock": lock}))
    for name in ("spin", "integer flag"):
        fields = _FIELDS | {"lock": "locks[0, 1]", "sums": "tally[0, 1]"}
        yield Program(f"across blocks / {name}", idioms.fill(waiting.LOCKS[name], **fields))


def _local_arrays():
    contexts = {
        "common turns": ("...", "p"),
        "own turns": ("...", "mine % 6"),
        "nested": ("for q in range(2):\n    if mine != q:\n        ...", "3"),
    }
    for name, (context, turns), piece in _each(contexts, idioms.LOCAL_ARRAYS):
        yield Program(name, idioms.fill(_within(context, piece), **_FIELDS | {"turns": turns}))


def _addresses():
    types = itertools.cycle((np.float32, np.int64, np.uint8, np.int32, np.float64))
    guards = {
        "under a guard": "if me < n:\n    ...",
        "after a guard": "if me < p or me >= n:\n    return\n...",
        "under a mask": "if mine > 2:\n    ...",
    }
    shapes = (((3,), (64,)), _WARPS_AND_A_PART)
    for name, guard, read in _each(guards, addresses.READS):
        place = read if read in addresses.PLACES.values() else "me"
        copy = f"if -source.size <= {read} < source.size:\n    line[0, {place}] = source[{read}]"
        yield Program(name, _within(guard, copy), shapes, next(types))
    for guard in addresses.GUARDS:
        copy = f"if {guard}:\n    line[0, me] = line[1, me + 1]"
        yield Program(f"guard / {guard}", copy, (*shapes, ((2,), (128,))), next(types))


def _masks():
    contexts = {"plain": "...", "under a guard": "if me < n:\n    ..."}
    for name, context, piece in _each(contexts, addresses.MASKS):
        yield Program(name, _within(context, piece), (_ROW, _WARPS_AND_A_PART))


def _grid_strides():
    for name, head, body in _each(addresses.GRID_STRIDES, addresses.STRIDE_BODIES):
        yield Program(name, f"{head}\n{_indented(body)}", (((1,), (32,)), _ROW, _WARPS_AND_A_PART))


def _block_shapes():
    pieces = {
        "positions": "a = tid + 1000 * bid + 10000 * lane\nrows[me, 0] = spirv.threadIdx.x\n"
        "rows[me, 1] = spirv.threadIdx.y\nrows[me, 2] = spirv.threadIdx.z",
        "barrier": "if mine == 3:\n    return\n" + idioms.BARRIERS["scan"],
        "shuffle": idioms.WARP_OPERATIONS["shfl_xor"] + idioms.WARP_OPERATIONS["ballot"],
        **addresses.IMAGES,
    }
    for name, piece in pieces.items():
        for rank, grid in enumerate(((3,), (2, 2), (2, 1, 2)), 1):
            shapes = tuple((grid, block) for block in dict.fromkeys(BLOCKS) if len(block) == rank)
            yield Program(f"{name} / {rank}-D", piece, shapes)


#: The programs of each sweep, and how many share a kernel. Those for which the shape of the whole
#: kernel decides how it is compiled have a kernel each.
SWEEPS = {
    "conditions": (_conditions, 8), "barriers": (_barriers, 5), "warps": (_warps, 6),
    "in-step": (_in_step, 1), "waiting": (_waiting, 4), "locals": (_local_arrays, 4),
    "addresses": (_addresses, 1), "strides": (_grid_strides, 1), "shapes": (_block_shapes, 1),
    "masks": (_masks, 2), "folds": (_folds, 4), "grids": (_grid_barriers, 1),
}  # fmt: skip


def batches(sweep, size=None, matching="", share=1):
    """The programs of a sweep whose names hold `matching`, in groups that have one kernel.

    With a `share` below 1, they are a fixed sample.
    """
    make, usual_size = SWEEPS[sweep]
    programs, size = [x for x in make() if matching in x.name], size or usual_size
    kept = sorted(random.Random(0).sample(range(len(programs)), round(share * len(programs))))
    programs = [programs[index] for index in kept]
    return [programs[start : start + size] for start in range(0, len(programs), size)]


def _function(name, body):
    """A call of a function with this body, and its definition."""
    call = f"{name}({', '.join(parameters(body))})"
    return call, f"def {call}:\n{_indented(body)}\n"


def _statements(program):
    body = f"a = 0\n{idioms.fill(program.body, **_FIELDS)}\nout[0, me] = a"
    return "\n".join([*prologue(body, len(program.shapes[0][1])), body])


def make_case(programs):
    """One kernel, of which each launch runs one of the programs, and the expected results."""
    source, body = "", _statements(programs[0])
    if len(programs) > 1:
        body = ""
        for which, program in enumerate(programs):
            call, definition = _function(f"helper{which}", _statements(program))
            source += f"# {program.name}\n@spirv.jit(device=True)\n{definition}"
            body += f"{'elif' if which else 'if'} which == {which}:\n    {call}\n"
    source += "@spirv.jit\n" + _function("kernel", body)[1]
    source = "".join([*idioms.helpers_of(source), source])
    launches = [
        Launch(*shape, which, program.name)
        for which, program in enumerate(programs)
        for shape in program.shapes
    ]
    case, model = ThreadCase("sweep", source, launches, programs[0].element_type), Model(source)
    # Unlike a random kernel, each of these must be defined.
    return case, {launch: case.outcome(model, launch) for launch in range(len(launches))}
