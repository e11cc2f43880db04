"""Chooses the generator for a seed."""

from fuzzer import cases
from fuzzer.threads import statements

#: "arithmetic" stands for the programs about types, ranges and views.
FEATURES = ("arithmetic", *statements.FEATURES)


def random_case(seed, features=FEATURES):
    """A case that uses some of `features`, and its expected results."""
    about_threads = set(features) - {"arithmetic"}
    if not about_threads or ("arithmetic" in features and seed % 4 == 0):
        return cases.make_case(seed)
    return statements.make_case(seed, about_threads)
