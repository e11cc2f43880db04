"""Arrays of fixed-width strings, against NumPy."""

import numpy as np
import pytest
from tabulation import check_against_numpy, check_row_by_row, combinations

from numba_spirv import spirv

WORDS = ["", "a", "ab", "abc", "b", "a\0c"]


@pytest.mark.parametrize(("kind", "prefix", "extra"), [("S", "b", b"\xff"), ("U", "", "é😀")])
def test_comparisons_and_lengths(kind, prefix, extra):
    x = np.concatenate([np.array(WORDS, f"{kind}3"), np.array([extra])])
    columns = combinations(x=x, y=x.astype(f"{kind}5"))
    comparisons = [f"x {sign} y" for sign in ("==", "!=", "<", "<=", ">", ">=")]
    check_against_numpy([*comparisons, f"x == {prefix}'ab'", f"{prefix}'abcd' > x"], columns)
    check_row_by_row(["len(x)", "bool(y)", f"x in ({prefix}'a', {prefix}'b')"], columns)


def test_single_characters_and_bytes():
    columns = {
        "x": np.array(list("ACGT"), "S1"),
        "y": np.array(list("aé😀z")),
        "word": np.array([b"one", b"three", b"\xfe", b"five"]),
        "n": np.arange(4),
    }
    expressions = ["ord(x)", "ord(y)", "ord(x) == ord('C')", "word[0]", "word[-1]", "b'ACGT'[n]"]
    check_row_by_row([*expressions, "len(b'ACGT')", "ord(b'A')", "x == b'G'"], columns)


def test_stores_cut_and_pad():
    def kernel(text, short, data, people):
        text[0] = "né"
        text[1] = "far too long"
        text[2] = text[3]
        short[:] = text
        data[0] = b"x"
        data[1:] = b"bytes"
        people[0]["name"] = "Zoë"
        people[1]["code"] = b"xyz"

    record = np.dtype([("age", "i1"), ("name", "U4"), ("code", "S2")])
    expected = [np.full(4, "12345"), np.full(4, "??"), np.full(3, b"123"), np.ones(2, record)]
    got = [array.copy() for array in expected]
    kernel(*expected)
    spirv.jit(kernel)[1, 1](*got)
    for mine, theirs in zip(got, expected):
        np.testing.assert_array_equal(mine, theirs)


def test_ord_of_a_longer_string_is_refused():
    @spirv.jit
    def kernel(words, out):
        out[0] = ord(words[0])

    with pytest.raises(spirv.CompileError, match="takes one character"):
        kernel[1, 1](np.array([b"ab"]), np.zeros(1))
