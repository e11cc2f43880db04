"""`run` against `python` itself: a program must not be able to tell them apart."""

import py_compile
import signal
import subprocess
import sys
import zipfile

import pytest

REPORT = """
import atexit, pickle, sys

class Point: ...

print(__name__, sys.argv, sys.path, sorted(globals()), globals().get("__file__"), __package__)
print(__spec__ and __spec__.name, vars(sys.modules["__main__"]) is globals())
print("numba" in sys.modules, "numpy" in sys.modules)
atexit.register(lambda: print(type(pickle.loads(pickle.dumps(Point())))))
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "package").mkdir()
    for name in ("script.py", "package/__main__.py", "package/module.py"):
        (tmp_path / name).write_text(REPORT)
    (tmp_path / "package/__init__.py").write_text("import sys; print(sys.argv)")
    (tmp_path / "link.py").symlink_to("package/module.py")
    py_compile.compile(tmp_path / "script.py", tmp_path / "compiled.pyc")
    with zipfile.ZipFile(tmp_path / "archive.zip", "w") as archive:
        archive.writestr("__main__.py", REPORT)
    return tmp_path


def observe(folder, *arguments):
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, input=REPORT, capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


def compare(folder, *arguments, options=()):
    expected = observe(folder, *options, *arguments)
    assert observe(folder, *options, "-m", "numba_spirv", "run", *arguments) == expected
    return expected


@pytest.mark.parametrize(
    "program",
    [
        ["script.py"],
        ["./package/module.py"],
        ["--", "script.py"],
        ["link.py"],
        ["compiled.pyc"],
        ["package"],
        ["archive.zip"],
        ["-m", "package"],
        ["-mpackage.module"],
        ["-c", REPORT],
    ],
    ids=lambda program: program[0],
)
def test_arguments_path_and_main(folder, program):
    status, output, _ = compare(folder, *program, "-m", "--help", "--", "two words")
    assert status == 0 and "two words" in output and "__main__.Point" in output


def test_program_on_stdin(folder):
    assert "__main__.Point" in compare(folder, "-", "x")[1]


@pytest.mark.parametrize("program", ["script.py", "package"])
def test_safe_path(folder, program):
    assert compare(folder, program, options=["-P"])[0] == 0


@pytest.mark.parametrize(
    ("source", "status"),
    [
        ("raise SystemExit(3)", 3),
        ("raise SystemExit('a message')", 1),
        ("def f():\n    raise KeyError(1) from OSError()\nf()", 1),
        ("1 +", 1),
        ("import sys\nsys.excepthook = lambda *error: print('hook', error[1])\n1 / 0", 1),
    ],
)
def test_exit_status_and_traceback(folder, source, status):
    (folder / "script.py").write_text(source)
    assert compare(folder, "script.py")[0] == status
    assert compare(folder, "-m", "script")[0] == status


def test_interrupt_ends_by_the_signal(folder):
    status, _, message = observe(folder, "-m", "numba_spirv", "run", "-craise KeyboardInterrupt")
    assert status == -signal.SIGINT and message.endswith("KeyboardInterrupt\n")


def test_missing_program(folder):
    assert compare(folder, "absent.py")[0] == 2
    assert compare(folder, "-m", "absent")[0] == 1


@pytest.mark.parametrize("arguments", [[], ["-m"], ["--unknown", "script.py"]])
def test_usage(folder, arguments):
    status, _, message = observe(folder, "-m", "numba_spirv", "run", *arguments)
    assert status == 2 and message.startswith("usage:")
