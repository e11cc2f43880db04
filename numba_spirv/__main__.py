"""The command line: `python -m numba_spirv COMMAND`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence


def _doctor(arguments: argparse.Namespace) -> int:
    from numba_spirv.doctor import examine

    return 0 if examine() else 1


def _run(argv: list[str]) -> int:
    from numba_spirv.compat.run import run

    return run(argv)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m numba_spirv")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    commands.add_parser("run", help="run a numba.cuda program: SCRIPT or -m MODULE, and arguments")

    doctor = commands.add_parser("doctor", help="list versions and devices, and run a kernel")
    doctor.set_defaults(handler=_doctor)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    # argparse would take options, and "--", that are meant for the program.
    if words[:1] == ["run"]:
        return _run(words[1:])
    arguments = _parser().parse_args(words)
    return arguments.handler(arguments)


if __name__ == "__main__":
    sys.exit(main())
