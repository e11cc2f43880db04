"""Records, in arrays of every space and as scalars."""

import numpy as np
import pytest
from array_oracle import matches_numpy

from numba_spirv import spirv


def record_dtype(align):
    point = np.dtype([("tag", "i1"), ("xy", "f4", 2)], align=align)
    fields = [("flag", "?"), ("size", "f8"), ("grid", "i2", (2, 3)), ("at", point), ("z", "c8")]
    return np.dtype([*fields, ("path", point, 2), ("half", "f2")], align=align)


def filled(dtype, shape):
    array, rng = np.zeros(shape, dtype), np.random.default_rng(0)

    def fill(part):
        for name in part.dtype.names or ():
            fill(part[name])
        if not part.dtype.names:
            part[...] = rng.integers(0, 50, part.shape)

    fill(array)
    return array


@pytest.fixture(params=[False, True], ids=["packed", "aligned"])
def dtype(request):
    return record_dtype(request.param)


def test_fields_of_elements_and_of_arrays(dtype, both_index_widths):
    matches_numpy(
        """
        r = a[1, i]
        r["size"] += r["grid"][1, -i] * r["at"]["xy"][1]
        r["flag"], r["z"], r["half"] = not r["flag"], r["z"] * 1j, 2.5
        r["grid"][0, ::-1] = r["grid"][1]
        r["at"]["tag"] = r["path"][i]["xy"][0]
        r["path"][0] = r["at"]
        a[0, 0]["grid"] = r["grid"]
        a[0, 1]["at"]["xy"] = 1, 2
        a[0, 2]["at"] = r["path"][1]
        a[1, 0]["grid"] = 4
        a[2]["flag"], a[0]["z"] = True, a[1]["size"]
        a["size"][2, ::-1] = a["half"][0]
        a[::2]["at"]["tag"][1, 1] = 9
        a["grid"][2, 0, 1] = a["path"]["xy"][0, 1, 1, 0]
        for row in a:
            for each in row:
                each["half"] += each["grid"].shape[1] + each["grid"].T[2, 0]
        """,
        a=filled(dtype, (3, 4))[:, 1:],
        i=1,
    )


def test_records_move_between_spaces(dtype):
    prelude = """
        @spirv.jit
        def larger(first, second):
            return first if first["size"] > second["size"] else second
    """
    matches_numpy(
        """
        common, own = spirv.shared.array(2, DTYPE), spirv.local.array((2, 2), a.dtype)
        common[:] = a[2:]
        own[:] = a[1]
        own[1, 0] = TABLE[i]
        common[0]["size"] = 99
        a[0], a[1], a[2] = common[0], own[1, 0], own[0, 1]
        larger(a[3], common[0])["half"] = -1
        larger(a[3], own[0, 0])["half"] = -2
        a[2]["half"], a[2]["size"] = common[0]["half"], FIRST["grid"][1, 1] + own[0, 0]["half"]
        """,
        dict(DTYPE=dtype, TABLE=filled(dtype, 3), FIRST=filled(dtype, 1)[0], prelude=prelude),
        a=filled(dtype, 4),
        i=2,
    )


def test_a_record_argument_is_written_back(dtype):
    @spirv.jit
    def update(record, other, many):
        record.size = other.at.xy[1] + many.half[1]
        record.grid[1] = 7
        record.at.xy = 1, 2
        many[0].at.tag = 3

    a = filled(dtype, 3).view(np.recarray)
    expected = a.copy()
    expected["size"][0] = a["at"]["xy"][1, 1] + a["half"][2]
    expected["grid"][0, 1], expected["at"]["tag"][1] = 7, 3
    expected["at"]["xy"][0] = 1, 2
    on_device = spirv.to_device(a[1:].copy())
    update[1, 1](a[0], spirv.to_device(a[1]), on_device)
    a[1:] = on_device.copy_to_host()
    np.testing.assert_array_equal(a, expected)


def test_padding_and_unnamed_bytes_are_left_alone():
    whole = np.arange(24, dtype=np.uint8)
    gaps = np.dtype({"names": ["x"], "formats": ["u2"], "offsets": [3], "itemsize": 8})
    matches_numpy("raw.view(GAPS)['x'][1:] = 0", {"GAPS": gaps}, raw=whole)


def test_an_unknown_field_is_named():
    @spirv.jit
    def misspelt(a):
        a[0].sise = 1

    with pytest.raises(spirv.CompileError, match="sise"):
        misspelt[1, 1](np.zeros(1, record_dtype(True)))
