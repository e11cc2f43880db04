"""A quick batch of random kernels under the sanitizer, with all their barriers and without some."""

from collections import Counter

from fuzzer import races
from fuzzer.check import DEVICE, Checker


def test_the_sanitizer_agrees_with_the_model():
    verdicts = Counter()
    # Its first launch may have to compile the sanitizer's checker.
    with Checker(cpu_seconds=60) as checker:
        for seed in range(6):
            for trial in races.trials(seed):
                faults = list(races.disagreements(checker, trial, [DEVICE]))
                assert not faults, f"try: python tests/fuzz/run_fuzzer.py races {seed}"
                verdicts.update(trial.verdicts.values())
    assert verdicts[races.RACY] and verdicts[races.RIGHT]
