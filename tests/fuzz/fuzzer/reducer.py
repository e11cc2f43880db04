"""Shrinks a program for as long as it keeps failing."""

import numpy as np

from fuzzer.tree import BLOCK, FLOATS, SCALARS, STATEMENT, cast, is_literal, literal, node


def _replaced(tree, path, new):
    if not path:
        return new
    parts = list(tree.parts)
    parts[path[0]] = _replaced(parts[path[0]], path[1:], new)
    return tree._replace(parts=tuple(parts))


def _shorter_blocks(block):
    items = block.parts
    size = len(items)
    while size:
        for start in reversed(range(0, len(items), size)):
            yield block._replace(parts=items[:start] + items[start + size :])
        size //= 2
    for index, item in enumerate(items):
        for inner in item.parts:
            if inner.kind == BLOCK and not item.template.startswith("@"):
                yield block._replace(parts=items[:index] + inner.parts + items[index + 1 :])


def _simpler_values(value):
    """Each has the type of `value`, so no variable changes its type."""
    kind = value.kind
    if kind is np.bool_:
        yield from (node(kind, "True"), node(kind, "False"))
    elif kind in SCALARS:
        yield cast(kind, literal(1))
    for part in value.parts:
        if part.kind == kind and not is_literal(part):
            yield part
        elif kind in SCALARS and part.kind in SCALARS and part.kind not in FLOATS:
            yield cast(kind, part)


def _sweep(tree, path, fails, candidates):
    """Tries the candidates of the node at `path`, and then those of its parts."""
    current = tree
    for index in path:
        current = current.parts[index]
    for candidate in candidates(current):
        smaller = _replaced(tree, path, candidate)
        if len(str(smaller)) < len(str(tree)) and fails(str(smaller)):
            return _sweep(smaller, path, fails, candidates)
    for index in reversed(range(len(current.parts))):
        tree = _sweep(tree, (*path, index), fails, candidates)
    return tree


def reduce(tree, fails):
    """A tree that no single step makes smaller, and for whose source `fails` is still true."""
    verdicts = {}

    def fails_once(source):
        if source not in verdicts:
            try:
                compile(source, "<candidate>", "exec")
            except SyntaxError:
                return False
            verdicts[source] = fails(source)
        return verdicts[source]

    def statements(item):
        return _shorter_blocks(item) if item.kind == BLOCK else ()

    def values(item):
        return () if item.kind in (BLOCK, STATEMENT, None) else _simpler_values(item)

    before = None
    while tree != before:
        before = tree
        for candidates in (statements, values):
            tree = _sweep(tree, (), fails_once, candidates)
    return tree
