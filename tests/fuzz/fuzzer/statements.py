"""Random statements and functions. A variable keeps one type, so the model needs no inference."""

import contextlib
import itertools

import numpy as np

from fuzzer.arithmetic import signature
from fuzzer.expressions import Expressions, edge_number
from fuzzer.tree import FLOATS, INTEGERS, Pair, View, block, literal, node, statement

#: The columns of each array of results.
SLOTS = 16
_ARGUMENTS = ("int64(n)", "int64(p)", "len(a)", "m.size", "m.shape[1]")


class Statements(Expressions):
    """Makes about `budget` statements."""

    def __init__(self, random):
        super().__init__(random)
        self.budget = 0
        self.nesting = self.loops = 0
        self.result_type = None
        self.assignable = set()
        #: The length of `shared`, if it is in scope.
        self.shared_size = 0
        #: All threads update `tally` and `shared` with this atomic, so their order does not matter.
        self.tally = self.pick("add", "add", "sub", "max", "min", "xor", "or_")
        #: Functions that wait at barriers.
        self.procedures = []
        self._numbers, self._slots = itertools.count(), itertools.count()

    def name(self, prefix):
        return f"{prefix}{next(self._numbers)}"

    @contextlib.contextmanager
    def inner_scope(self, **variables):
        outer = self.scope
        self.scope, self.nesting = outer | variables, self.nesting + 1
        yield
        self.scope, self.nesting = outer, self.nesting - 1

    def define(self, value, prefix="x"):
        name = self.name(prefix)
        self.scope[name] = value.kind
        self.assignable.add(name)
        return statement(name + " = {}", value)

    def body(self, first=(), **variables):
        with self.inner_scope(**variables):
            statements = [*first, *(self.any_statement() for _ in range(self.pick(1, 1, 2, 3)))]
            if self.in_kernel and self.chance(0.5):
                statements.append(self._observation())
            return block(statements)

    def loop_body(self, first=(), **variables):
        self.loops += 1
        body = self.body(first, **variables)
        self.loops -= 1
        return body

    def any_statement(self):
        self.budget -= 1
        nests = self.budget > 0 and self.nesting < 3
        shares = bool(self.shared_size)
        weights = {
            self._definition: 4, self._assignment: 4 + 4 * self.nesting, self._unpacking: 1,
            self._observation: 4 * self.in_kernel,
            self._leave: 1 + 2 * bool(self.loops) + 3 * shares,
            self._branch: 6 * nests, self._range_loop: 3 * nests, self._while_loop: 2 * nests,
            self._item_loop: nests * (0.5 + self.view_rate / 2), self._view: 2 * self.view_rate,
            self._store: self.view_rate * self.in_kernel, self._atomic: 0.7 * self.in_kernel,
            self._exchange: 7 * shares, self._vote: 1.5 * shares, self._reduction: shares,
            self._window_loop: nests * self.in_kernel * (0.7 + self.view_rate / 2),
            self._stencil: self.in_kernel * self.view_rate / 2, self._check: 0.8 * self.in_kernel,
            self._procedure_call: 4 * len(self.procedures) * self.in_kernel,
        }  # fmt: skip
        return self.weighted(weights)() or self._definition()

    def _definition(self):
        if self.chance(0.08):
            return self.define(self.of_type(Pair(self.integer_type(), self.integer_type())), "t")
        return self.define(self.integer() if self.chance(0.5) else self.of_type(self.scalar_type()))

    def _targets(self, wanted=lambda kind: True):
        return [x for x in self.variables(wanted) if x.template in self.assignable]

    def _assignment(self):
        target = self.recent(self._targets())
        name, kind = target.template, target.kind
        if kind in INTEGERS and self.chance(0.6):
            symbol = self.pick("+", "+", "+", "-", "-", "*", "^", "//")
            value = self.operation(symbol, target, self.operand(1))
            if value.kind is kind:
                return statement(f"{name} {symbol}= {{}}", value.parts[1])
            return statement(f"{name} = {kind.__name__}({{}})", value)
        return statement(name + " = {}", self.of_type(kind))

    def _unpacking(self):
        first = self.recent(self._targets())
        others = [x for x in self._targets(lambda kind: kind == first.kind) if x != first]
        if others:
            second = self.recent(others)
            return statement(f"{first}, {second} = {second}, {{}}", self.of_type(first.kind, 1))
        operands = self.of_type(np.int64, 1), self.of_type(np.int64, 1)
        names = self.name("x"), self.name("x")
        self.scope |= dict.fromkeys(names, np.int64)
        return statement(", ".join(names) + " = divmod({}, {})", *operands)

    def record(self, value):
        place = f"[me, {next(self._slots) % SLOTS}]"
        if isinstance(value.kind, View):
            return self.record(self.load(value))
        if isinstance(value.kind, Pair):
            return statement(f"wide{place} += {{0}}[0] ^ {{0}}[1]", value)
        if value.kind in FLOATS:
            return statement(f"reals{place} = {{}}", value)
        # A value of which only 32 bits are read is computed differently.
        array = "narrow" if self.chance(0.3) else "wide"
        return statement(f"{array}{place} {'+=' if self.loops else '='} {{}}", value)

    def _observation(self):
        return self.record(self.integer() if self.chance(0.7) else self.of_type(self.scalar_type()))

    def _guard(self, depth):
        """Before barriers, often a test that all the threads of some blocks pass."""
        if not (self.shared_size and self.in_kernel and self.chance(0.5)):
            return self.condition(depth)
        position = self._affine(*["me", "me", "lane"] * 6)
        limit = self.pick(self._affine(), literal(self.shared_size + self.pick(-1, 0, 1, 2)))
        return self.operation(self.pick("<", "<=", ">", ">="), position, limit)

    def _leave(self):
        if self.loops and self.chance(0.8):
            jump = statement(self.pick("break", "continue"))
        elif self.result_type is None:
            jump = statement("return")
        else:
            jump = statement("return {}", self.of_type(self.result_type, 1))
        # A condition that seldom holds leaves threads to run the rest.
        test = self._guard(1)
        if not self.loops and self.chance(0.2 if self.shared_size else 0.6):
            test = node(np.bool_, "({} & 3 == 1 and {})", self.of_type(np.int64, 0), test)
        return statement("if {}:\n{}", test, block([jump]))

    def _branch(self):
        template, parts = "if {}:\n{}", [self._guard(2), self.body()]
        if self.chance(0.15):
            template, parts = template + "\nelif {}:\n{}", [*parts, self.condition(), self.body()]
        if self.chance(0.4):
            template, parts = template + "\nelse:\n{}", [*parts, self.body()]
        return statement(template, *parts)

    def _limited(self, header, parts, **variables):
        """A loop that a counter ends, whatever its own condition does."""
        turns = self.name("turns")
        count = statement(f"{turns} += 1\nif {turns} > {self.pick(2, 3, 5)}:\n    break")
        template = f"{turns} = 0\n{header}:\n{{}}"
        parts = [*parts, self.loop_body([count], **variables)]
        if self.chance(0.15):
            template, parts = template + "\nelse:\n{}", [*parts, self.body()]
        return statement(template, *parts)

    def _range_loop(self):
        item = self.name("i")
        if self.chance(0.45):
            kind = self.pick(np.int64, np.int64, np.int32, np.uint64)
            bounds = [self.of_type(kind, 1) for _ in range(self.pick(1, 2, 2))]
            if len(bounds) == 2 and self.chance(0.7):
                step = self.operation("|", self.operand(0), literal(1))
                bounds.append(node(kind, kind.__name__ + "({})", step))
            header = f"for {item} in range({', '.join(['{}'] * len(bounds))})"
            kind = signature("range", *(bound.kind for bound in bounds))[0]
            return self._limited(header, bounds, **{item: kind})
        bounds = self.pick(
            "{0} & 3", "{0} % 5", "{0} % 4, -3, -1", "-2, min({0}, 4)", "3", "max({0}, -4), 3, 2",
            "{0} >> 1, ({0} >> 1) + 3", "2147483645, 2147483647 + ({0} & 3)",
            "-2147483646, -2147483647 - ({0} & 3), -1", "{0} & 7, 6442450944, 2147483647",
        )  # fmt: skip
        limit = self.of_type(np.int64, 1)
        body = self.loop_body(**{item: np.int64})
        return statement(f"for {item} in range({bounds}):\n{{1}}", limit, body)

    def _while_loop(self):
        if self.chance(0.4):
            return self._limited("while {}", [self.condition()])
        item = self.name("k")
        start, test, step = self.pick(
            ("{0} % 7", "> 0", "-= 2"), ("{0} & 3", "< 5", "+= 1"), ("{0}", "> 0", ">>= 13"),
            ("{0} % 3 + 1", "< 4294967296", "*= 1000"), ("{0} % 4", "!= -2", "-= 1"),
            ("{0} | 1", "!= 0", "<<= 16"), ("{0} & 7", ">= 0", "+= 3074457345618258602"),
            ("{0} & 7", "<= 2147483647", "+= 1073741823"), ("{0} & 15", "> -4", "-= me % 3 + 3"),
        )  # fmt: skip
        value = self.of_type(np.int64, 1)
        body = self.loop_body(**{item: np.int64})
        advance = f"    {item} {step if self.in_kernel else step.replace('me', item)}"
        jumps_back = "continue" in str(body)
        lines = [advance, "{1}"] if jumps_back or self.chance(0.3) else ["{1}", advance]
        return statement(
            "\n".join([f"{item} = {start}", f"while {item} {test}:", *lines]), value, body
        )

    def _item_loop(self):
        item, number = self.name("e"), self.name("i")
        arrays = self.variables(lambda kind: isinstance(kind, View))
        if not arrays or self.chance(0.2):
            kind = self.integer_type()
            items = [self.of_type(kind, 1) for _ in range(2)]
            return statement(
                f"for {item} in ({{}}, {{}}):\n{{}}", *items, self.loop_body(**{item: kind})
            )
        array = self.recent(arrays)
        kind = array.kind.dtype if array.kind.ndim == 1 else array.kind._replace(ndim=1)
        if self.chance(0.5):
            bounds = self.pick("len({0})", "len({0}) - 1, -1, -1", "-len({0}), 0", "1, len({0}), 2")
            read = statement(f"{item} = {array}[{self.pick(number, '~' + number)}]")
            header = f"for {number} in range({bounds.format(array)})"
            loop = self._limited(header, [], **{number: np.int64, item: kind})
            body = loop.parts[0]
            return loop._replace(parts=(block([read, *body.parts]), *loop.parts[1:]))
        header = f"for {number}, {item} in enumerate({{}})"
        return self._limited(header, [self.view(array.kind)], **{number: np.int64, item: kind})

    def _affine(self, *leaves):
        """A sum or product of values that are known before the kernel runs."""
        left, right = (node(np.int64, self.pick(*leaves, *_ARGUMENTS)) for _ in range(2))
        right = self.pick(right, literal(self.pick(1, 2, 3, 4)), self.constant())
        return (
            self.operation(self.pick("+", "+", "-", "*"), left, right) if self.chance(0.6) else left
        )

    def _window_loop(self):
        """A loop over a slice whose bounds follow the thread's position, and are often clamped."""
        window, item = self.name("v"), self.name("e")
        array = self.pick(*[name for name in ("a", "a", "huge") if name in self.scope])
        start = self._affine(*["me", "lane"] * 4)
        width = self.pick(literal(self.pick(1, 2, 3, 5)), self._affine())
        kind = self.scope[array]
        first = statement(f"{window} = {array}[{{0}} : {{0}} + {{1}}]", start, width)
        with self.inner_scope(**{window: kind, item: kind.dtype}):
            self.loops += 1
            use = self.record(node(kind.dtype, item))
            self.loops -= 1
            loop = statement(f"for {item} in {window}:\n{{}}", self.loop_body([use]))
        return statement("{}", block([first, loop], indent=""))

    def _stencil(self):
        """Accesses that differ by constants."""
        arrays = self.variables(lambda kind: isinstance(kind, View) and kind.dtype in INTEGERS)
        if not arrays:
            return None
        array = self.recent(arrays)
        shifts = [
            self.pick(0, 0, 1, -2, 2**20 + 1, edge_number(self.random) // 2) for _ in range(2)
        ]
        names = [self.name("c") for _ in range(array.kind.ndim)]
        centres = [statement(f"{x} = {{}} - {by}", self.index()) for x, by in zip(names, shifts)]
        axes = list(enumerate(zip(names, shifts)))
        test = " and ".join(f"1 <= {x} + {by} < {array}.shape[{axis}]" for axis, (x, by) in axes)
        places = (
            ", ".join(f"{x} + {by - self.pick(0, 1)}" for _, (x, by) in axes) for _ in range(3)
        )
        total = node(np.int64, " - ".join(f"int64({array}[{place}])" for place in places))
        guarded = statement(f"if {test}:\n{{}}", block([self.record(total)]))
        return statement("{}", block([*centres, guarded], indent=""))

    def _check(self):
        """An assertion that tends to hold. The launcher takes over some of those on arguments."""
        if self.chance(0.3):
            return statement("assert {} != {}", self.of_type(np.int64, 1), self.constant())
        left = self.operation(
            self.pick("+", "//", "%", "&", ">>", "min"), self._affine(), self._affine()
        )
        return statement(
            "assert {}", self.operation(self.pick("!=", "!=", ">=", "<"), left, self._affine())
        )

    def _view(self):
        arrays = self.variables(lambda kind: isinstance(kind, View))
        if not arrays:
            return None
        kind = self.pick(*arrays).kind._replace(ndim=self.pick(1, 1, 2))
        if self.chance(0.25):
            return self.define(self._choice(0, kind), "v")
        if "own" not in self.scope or self.chance(0.7):
            return self.define(self.view(kind), "v")
        dtype = self.scope["own"].dtype
        ndim, template = self.pick(
            (1, "own.ravel()"), (2, "own.reshape(-1, 4)"), (2, "own[{} & 1 :].reshape(2, -1)"),
            (1, "own[{} % -3]"), (1, "own[{} & 1 :].ravel()"), (2, "own[: {} % 4]"),
        )  # fmt: skip
        if (
            dtype in INTEGERS
            and "4)" not in template
            and "2, -1" not in template
            and self.chance(0.6)
        ):
            dtype = self.pick(*INTEGERS)
            template += f".view({dtype.__name__})"
        return self.define(node(View(dtype, ndim, True), template, self.index()), "v")

    def _store(self):
        arrays = self.variables(lambda kind: isinstance(kind, View) and kind.private)
        if not arrays:
            return None
        array = self.recent(arrays)
        dtype = array.kind.dtype
        value = self.real(1) if dtype in FLOATS else self.integer(1)
        if self.chance(0.15):
            return statement("{}[{}] = {}", array, self._slice(), value)
        if self.chance(0.06):
            forms = ("{0}[1:] = {0}[:-1]", "{0}[:-1] = {0}[1:]", "{0}[::-1] = {0}")
            return statement(self.pick(*forms), array)
        test, index, parts = self.guarded(array)
        symbol = self.pick("=", "=", "+=")
        return statement(f"if {test}:\n    {{0}}[{index}] {symbol} {{{len(parts)}}}", *parts, value)

    def _atomic(self):
        if self.chance(0.6):
            template = f"spirv.atomic.{self.tally}(tally, {{}} % {self.pick(4, -4)}, {{}})"
            return statement(template, self.index(), self.integer(1))
        name = self.pick("add", "sub", "and_", "xor", "min", "max", "exch", "cas")
        array, kind = self.pick(("wide", np.int64), ("narrow", np.int32))
        expected = "0, " if name == "cas" else ""
        template = f"spirv.atomic.{name}({array}, (me, {{}} % -3), {expected}{{}})"
        # The call has an effect, so it is no expression that the reducer may repeat or move.
        return self.define(node(kind, template, self.index(), self.integer(1)))

    def _read_shared(self):
        size = self.shared_size
        return node(np.int64, *self.pick(
            (f"shared[{{}} % {size}]", self.index()),
            (f"shared[(lane + {{}} % 3 + 1) % {size}]", self.index()),
            ("shared[::-1][lane]",), ("shared[lane - 1]",), ("shared[0]",),
        ))  # fmt: skip

    def _exchange(self):
        if self.chance(0.25):
            write = statement(
                f"spirv.atomic.{self.tally}(shared, {{}} & 1, {{}})", self.index(), self.integer(1)
            )
        else:
            write = statement("shared[lane] = {} + lane", self.integer(1))
        read = self._read_shared()
        targets = self._targets(lambda kind: kind is np.int64)
        if targets and self.chance(0.6):
            read = statement(f"{self.recent(targets)} += {{}}", read)
        else:
            read = self.define(read)
        middle = [read, self._leave()] if self.chance(0.2) else [read]
        barrier = statement("spirv.syncthreads()")
        return statement("{}", block([write, barrier, *middle, barrier], indent=""))

    def _vote(self):
        name = self.pick("count", "count", "and", "or")
        return self.define(node(np.int32, f"spirv.syncthreads_{name}({{}})", self.condition()))

    def _reduction(self):
        """Threads leave the loop one by one, or all stay."""
        half, size = self.name("half"), self.shared_size
        add = f"if lane + {half} < {size}:\n        shared[lane] += shared[lane + {half}]"
        if self.chance(0.5):
            guard = f"if lane >= {half}:\n        {self.pick('break', self._exit())}\n    {add}"
        else:
            guard = add.replace("if ", f"if lane < {half} and ")
        start = 1 << (size - 1).bit_length() - 1
        lines = f"    {guard}\n    spirv.syncthreads()\n    {half} //= 2"
        return statement(f"{half} = {start}\nwhile {half} > 0:\n{lines}")

    def _exit(self):
        return "return" if self.result_type is None else "break"

    def _procedure_call(self):
        name, parameters, result = self.pick(*self.procedures)
        if not all(self.sources(kind) for kind in parameters if isinstance(kind, View)):
            return None
        arguments = [self.of_type(kind, 1) for kind in parameters]
        template = f"{name}({'{}, ' * len(arguments)}shared, lane)"
        return self.define(node(result, template, *arguments))

    def function(self, array_type, shared_size):
        """A device function. With a `shared_size`, it waits at barriers."""
        name, parameters = self.name("helper"), [np.int64, self.integer_type()]
        if self.view_rate and self.chance(0.6):
            parameters.append(View(array_type, self.pick(1, 1, 2), False))
        self.scope = {self.name("p"): kind for kind in parameters}
        names = [*self.scope, *(["shared", "lane"] if shared_size else [])]
        self.result_type = self.integer_type()
        if self.chance(0.3):
            self.result_type = Pair(self.integer_type(), self.result_type)
        self.in_kernel, self.shared_size, self.budget = False, shared_size, self.pick(1, 2, 3)
        statements = [self.define(self.of_type(np.int64, 1))]
        while self.budget > 0:
            statements.append(self.any_statement())
        end = statement("return {}", self.of_type(self.result_type))
        (self.procedures if shared_size else self.functions).append(
            (name, parameters, self.result_type)
        )
        self.in_kernel, self.result_type = True, None
        decorator = self.pick("spirv.jit(device=True)", "spirv.jit" if shared_size else "njit")
        template = f"@{decorator}\ndef {name}({', '.join(names)}):\n{{}}\n    {{}}\n"
        return statement(template, block(statements), end)
