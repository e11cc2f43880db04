"""`python -m numba_spirv.compat.suite`: runs Numba's CUDA tests, and prints how many pass."""

from __future__ import annotations

import argparse
import signal
import sys
from collections import Counter
from collections.abc import Sequence

from numba_spirv.compat import suite


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m numba_spirv.compat.suite",
        description="Run Numba's own CUDA tests on numba-spirv. A skip is no pass. The exit "
        "status is 1 if a test does not pass and is not among the known failures.",
    )
    parser.add_argument(
        "patterns",
        nargs="*",
        metavar="NAME",
        help="a module, class or test, such as test_atomics or cudapy.test_sm.TestSharedMemory",
    )
    parser.add_argument("--all", action="store_true", help="also the tests that are not portable")
    parser.add_argument(
        "--numba-cuda",
        action="store_true",
        help="run all the tests of NVIDIA's numba-cuda package, of which no failures are listed",
    )
    parser.add_argument("--site", metavar="FOLDER", help="where pip --target put numba-cuda")
    parser.add_argument("-t", "--tracebacks", action="store_true", help="show failures in full")
    parser.add_argument("-v", "--verbose", action="store_true", help="also list passes, with times")
    parser.add_argument("--timeout", type=float, default=300, help="seconds for each test")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    arguments = parser.parse_args(argv)
    variables, known = None, suite.known_failures()
    if arguments.numba_cuda or arguments.site:
        try:
            variables, known = suite.numba_cuda_environment(arguments.site), {}
        except ModuleNotFoundError as error:
            parser.error(str(error))
        arguments.all = True
    tests = suite.all_tests(variables=variables) if arguments.all else suite.portable_tests()
    for pattern in arguments.patterns:
        if not any(suite.matches(test, pattern) for test in tests):
            hint = "" if arguments.all else "; --all also looks among those that are not portable"
            parser.error(f"no test matches {pattern!r}{hint}")
    if arguments.patterns:
        tests = [t for t in tests if any(suite.matches(t, p) for p in arguments.patterns)]

    counts: Counter[str] = Counter()
    unexpected = 0
    for outcome in suite.run_tests(tests, arguments.timeout, variables):
        counts[outcome.status] += 1
        if outcome.status != "passed":
            unexpected += outcome.test not in known
            note = " (known)" if outcome.test in known else ""
            print(f"{outcome.status}{note} {outcome.test}: {outcome.summary}", flush=True)
            if arguments.tracebacks and outcome.details:
                print(outcome.details, flush=True)
        elif arguments.verbose or outcome.test in known:
            note = ", though listed as a failure" if outcome.test in known else ""
            print(f"passed {outcome.test} in {outcome.seconds:.2f} s{note}", flush=True)

    passed = counts.pop("passed", 0)
    others = "".join(f", {count} {status}" for status, count in sorted(counts.items()))
    print(f"{passed} of {len(tests)} passed ({passed / len(tests):.1%}){others}")
    return int(unexpected > 0)


if __name__ == "__main__":
    # Unwinding ends the worker, which is in a process group of its own.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    sys.exit(main())
