"""The threads of a vector stay in step through a loop with two ways back to its head."""

import numpy as np

from numba_spirv import spirv


def take_tickets(a, n, counter, tickets):
    i, total = spirv.grid(1), 0
    for k in range(n):
        tickets[i, k] = spirv.atomic.add(counter, 0, 1)
        if a[i, k] > 0:
            total += a[k, k]
            a[i, k] = total


def test_the_fault(run_on_faulty_driver, switch_off):
    def are_in_step():
        a = np.random.default_rng(0).integers(0, 2, (32, 8))
        counter, tickets = np.zeros(1, np.int32), np.zeros_like(a)
        tickets = run_on_faulty_driver(take_tickets, a, 8, counter, tickets, threads=32, block=32)
        # Four neighbours share a vector of any width.
        fours = tickets.reshape(8, 4, 8)
        return (fours.max(axis=1)[:, :-1] < fours.min(axis=1)[:, 1:]).all()

    assert are_in_step()
    switch_off("merge-latches")
    assert not are_in_step()
