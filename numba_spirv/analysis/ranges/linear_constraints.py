"""Linear forms, and the bounds on them that hold at one place in a function."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import NamedTuple

from numba_spirv.analysis.ranges.intervals import EVERYTHING, FAR, Interval, meet, scaled

#: Pairs of an atom (the index of a node) and its coefficient, in order of atom. The coefficients
#: have no common factor and the first is positive, so that equal sums have equal terms.
Terms = tuple[tuple[int, int], ...]

_RECENT_RELATIONS = 6


class Form(NamedTuple):
    """`scale * sum(terms) + offset`, as unbounded integers."""

    terms: Terms
    scale: int
    offset: int

    def times(self, factor: int) -> Form:
        return Form(self.terms if factor else (), self.scale * factor, self.offset * factor)

    def plus(self, other: Form, sign: int = 1) -> Form:
        offset = self.offset + sign * other.offset
        if not other.terms:
            return Form(self.terms, self.scale, offset)
        if not self.terms:
            return Form(other.terms, sign * other.scale, offset)
        total = {atom: factor * self.scale for atom, factor in self.terms}
        for atom, factor in other.terms:
            total[atom] = total.get(atom, 0) + sign * factor * other.scale
        terms = sorted(term for term in total.items() if term[1])
        if not terms:
            return constant(offset)
        scale = math.gcd(*(factor for _, factor in terms)) * (1 if terms[0][1] > 0 else -1)
        return Form(tuple((atom, factor // scale) for atom, factor in terms), scale, offset)


def constant(number: int) -> Form:
    return Form((), 0, number)


def atom(index: int) -> Form:
    return Form(((index, 1),), 1, 0)


class LinearConstraints:
    """A stack of bounds. Leaving a block undoes those that were learnt inside it."""

    def __init__(self, atom_ranges: list[Interval]) -> None:
        self._atom_ranges = atom_ranges
        self._bounds: dict[Terms, Interval] = {}
        #: The bounded sums of several atoms, by each of those atoms.
        self._relations: dict[int, list[Terms]] = defaultdict(list)
        self._trail: list[tuple[Terms, Interval | None]] = []

    def mark(self) -> int:
        return len(self._trail)

    def undo(self, mark: int) -> None:
        while len(self._trail) > mark:
            terms, before = self._trail.pop()
            if before is not None:
                self._bounds[terms] = before
                continue
            del self._bounds[terms]
            if len(terms) > 1:
                for index, _ in terms:
                    self._relations[index].pop()

    def learn(self, form: Form, low: int = -FAR, high: int = FAR) -> None:
        terms, scale, offset = form
        if not terms:
            return
        low, high = low - offset, high - offset
        if scale < 0:
            low, high, scale = -high, -low, -scale
        before = self._bounds.get(terms)
        self._trail.append((terms, before))
        self._bounds[terms] = meet(before or EVERYTHING, (-(-low // scale), high // scale))
        if before is None and len(terms) > 1:
            for index, _ in terms:
                self._relations[index].append(terms)

    def direct(self, form: Form, known: Interval) -> Interval:
        """`known`, tightened by what has been learnt of this very sum."""
        bound = self._bounds.get(form.terms)
        return known if bound is None else meet(known, scaled(bound, form.scale, form.offset))

    def _by_atoms(self, form: Form) -> Interval:
        low = high = 0
        for index, factor in form.terms:
            bound = self._bounds.get(((index, 1),), EVERYTHING)
            least, most = scaled(meet(self._atom_ranges[index], bound), factor)
            low, high = low + least, high + most
        return scaled((low, high), form.scale, form.offset)

    def derived(self, form: Form, known: Interval) -> Interval:
        """`known`, tightened by the form's atoms and by each bounded sum that it is part of."""
        whole = Form(form.terms, 1, 0)
        best = self._by_atoms(whole)
        for index, factor in form.terms:
            for relation in self._relations.get(index, ())[-_RECENT_RELATIONS:]:
                multiple, uneven = divmod(factor, dict(relation)[index])
                if not uneven:
                    rest = whole.plus(Form(relation, multiple, 0), -1)
                    low, high = self.direct(rest, self._by_atoms(rest))
                    least, most = scaled(self._bounds[relation], multiple)
                    best = meet(best, (low + least, high + most))
        return meet(self.direct(form, known), scaled(best, form.scale, form.offset))
