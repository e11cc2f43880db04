"""The command line: `python -m numba_spirv COMMAND`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence


def _doctor(arguments: argparse.Namespace) -> int:
    from numba_spirv.doctor import examine

    return 0 if examine() else 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m numba_spirv")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    doctor = commands.add_parser("doctor", help="list versions and devices, and run a kernel")
    doctor.set_defaults(handler=_doctor)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit status."""
    arguments = _parser().parse_args(argv)
    return arguments.handler(arguments)


if __name__ == "__main__":
    sys.exit(main())
