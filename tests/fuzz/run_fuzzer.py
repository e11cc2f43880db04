"""Checks random kernels against a sequential model.

python tests/fuzz/run_fuzzer.py check 0 5000    seeds 0 to 4999, with counts at the end
python tests/fuzz/run_fuzzer.py show 17         the kernel of one seed
python tests/fuzz/run_fuzzer.py reduce 17       the smallest kernel found that fails as it does
"""

import argparse
import shutil
import sys
from collections import Counter

from fuzzer.cases import make_case
from fuzzer.check import DEVICE, Checker
from fuzzer.reducer import reduce

from numba_spirv.targets import TARGETS

_PROGRESS_EVERY = 25


def check_seeds(checker, seeds, targets):
    passed, kinds = Counter(), Counter()
    for done, seed in enumerate(seeds, 1):
        faults = checker.check(seed, targets)
        passed.update(set(targets) - {fault.target for fault in faults})
        for fault in faults:
            kinds[fault.target, fault.kind] += 1
            print(f"seed {seed} on {fault.target}: {fault.kind}", flush=True)
        if done % _PROGRESS_EVERY == 0 or done == len(seeds):
            counts = ", ".join(f"{passed[target]} passed on {target}" for target in targets)
            print(f"{done} of {len(seeds)} kernels: {counts}", flush=True)
    for (target, kind), count in kinds.most_common():
        print(f"{count:6} on {target}: {kind}")
    return bool(kinds)


def show_seed(checker, seed, targets):
    print(make_case(seed)[0].tree)
    faults = checker.check(seed, targets)
    for fault in faults:
        print(f"On {fault.target}: {fault.kind}\n{fault.detail}")
    return bool(faults)


def reduce_seed(checker, seed, targets):
    faults = checker.check(seed, targets)
    if not faults:
        print(f"seed {seed} passes")
        return False
    case, (target, kind, _) = make_case(seed)[0], faults[0]

    def fails(source):
        return case.expected(source) and any(
            fault.kind == kind for fault in checker.check(seed, [target], source)
        )

    source = str(reduce(case.tree, fails))
    print(source)
    for fault in checker.check(seed, [target], source):
        print(f"On {target}: {fault.kind}\n{fault.detail}")
    return True


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=["check", "show", "reduce"])
    parser.add_argument("seed", type=int)
    parser.add_argument("stop", type=int, nargs="?", help="the seed before which `check` stops")
    parser.add_argument(
        "--target",
        action="append",
        choices=[DEVICE, *TARGETS],
        help=f"may be repeated (default: {DEVICE} and xe-hpg)",
    )
    options = parser.parse_args()
    targets = list(dict.fromkeys(options.target or [DEVICE, "xe-hpg"]))
    if not shutil.which("spirv-val"):
        print("spirv-val is not installed, so no binary is validated", file=sys.stderr)
    with Checker() as checker:
        if options.action == "check":
            stop = options.seed + 1 if options.stop is None else options.stop
            return check_seeds(checker, range(options.seed, stop), targets)
        action = show_seed if options.action == "show" else reduce_seed
        return action(checker, options.seed, targets)


if __name__ == "__main__":
    sys.exit(main())
