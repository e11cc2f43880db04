"""What an earlier release pickled still loads and runs. `make_pickles.py` wrote the files."""

import copy
import importlib
import pickle
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from numba_spirv import cuda
from numba_spirv.compat.moved import MOVED
from numba_spirv.cuda import random

RELEASES = [Path(__file__).with_name("pickles") / x for x in ("11fd1d2", "c3fc126", "v0.3.0")]


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


def load_functions(release, name):
    path = release / f"{name}.{sys.implementation.cache_tag}.pickle"
    if not path.exists():
        pytest.skip("the stored bytecode is that of another version of Python")
    return pickle.loads(path.read_bytes())


@pytest.fixture(scope="module")
def stored(release):
    return load_functions(release, "functions")


def test_public_names_load_as_todays_objects(release):
    names = pickle.loads((release / "names.pickle").read_bytes())
    assert len(names) > 600
    for (module, name), loaded in names.items():
        today = getattr(importlib.import_module(module), name)
        if isinstance(today, type | type(sys) | type(lambda: None)):
            assert loaded is today, (module, name)
        else:
            assert type(loaded) is type(today), (module, name)


def test_a_process_that_has_imported_nothing_loads_them(release):
    script = "import pickle, sys; pickle.load(open(sys.argv[1], 'rb'))"
    subprocess.run([sys.executable, "-c", script, release / "names.pickle"], check=True)


def test_device_arrays(release):
    for loaded, expected in pickle.loads((release / "arrays.pickle").read_bytes()).values():
        for array in (loaded, pickle.loads(pickle.dumps(loaded)), copy.copy(loaded)):
            assert type(array) is (cuda.DeviceNDArray if expected.ndim else cuda.DeviceRecord)
            assert array.dtype == expected.dtype
            assert np.array_equal(array.copy_to_host(), expected)


def test_kernels_with_callees_and_configurations(stored):
    a = np.arange(8.0)
    stored["odd"][2, 4](a)
    stored["configured"](a)
    stored["forall"](a[:5])
    expected = (2 * np.arange(8.0) + 1)[::-1]
    expected[:5] = 2 * expected[:5] + 1
    assert np.array_equal(a, expected)


def test_declared_vector_and_bfloat16_types(stored):
    out = np.zeros(1, np.float32)
    stored["declared"][1, 1](np.array([3], ml_dtypes.bfloat16), out)
    assert out[0] == 3.5
    with pytest.raises(TypeError):
        stored["declared"][1, 1](np.array([3.0]), out)


def test_globals_that_name_built_ins_and_submodules(stored):
    out = np.zeros(2)
    stored["names_globals"][1, 32](out)
    assert out.tolist() == [sum(range(32)), 32 * (7).bit_count()]
    assert stored["on_host"](cuda.to_device(out)) == (True, out.nbytes)
    assert isinstance(stored["hinted"], cuda.In)


@pytest.mark.parametrize(
    ("name", "draw"),
    [("draw", "xoroshiro128p_uniform_float64"), ("draw_normal", "xoroshiro128p_normal_float32")],
)
def test_random_numbers(stored, name, draw):
    states, out = random.create_xoroshiro128p_states(1, seed=5), np.zeros(1)
    expected = getattr(random, draw)(states.copy_to_host(), 0)
    stored[name][1, 1](states, out)
    assert out[0] == pytest.approx(expected, rel=1e-5)


def test_ufuncs_and_reductions(stored):
    x = np.arange(12.0).reshape(3, 4)
    assert np.allclose(stored["ufunc"](x, x[0]), np.hypot(x, x[0]))
    assert np.array_equal(stored["gufunc"](x), x.sum(axis=1))
    assert stored["reduction"](x.ravel()) == x.max()


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda folder: folder.name)
def test_a_kernel_and_its_captured_array(release):
    stored = load_functions(release, "captured")
    stored["kernel"][1, 4](5)
    assert stored["array"].copy_to_host().tolist() == [15, 16, 17, 18]


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda folder: folder.name)
def test_cupy_arrays(release):
    script = """
import pickle, sys, numba_spirv
numba_spirv.install(cupy=True)
import cupy
for loaded, expected in pickle.load(open(sys.argv[1], "rb")).values():
    assert type(loaded) is cupy.ndarray
    assert loaded.dtype == expected.dtype
    assert loaded.flags.f_contiguous == expected.flags.f_contiguous
    assert (loaded + loaded).get().tolist() == (expected + expected).tolist()
"""
    subprocess.run([sys.executable, "-c", script, release / "cupy.pickle"], check=True)


@pytest.mark.parametrize("old", MOVED)
def test_an_earlier_path_gives_the_same_module(old):
    module = importlib.import_module(old)
    assert module is importlib.import_module(MOVED[old])
    assert module.__spec__.name == MOVED[old]
