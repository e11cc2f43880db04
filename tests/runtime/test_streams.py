"""Ordering, timing, the lifetime of memory, and what running kernels report."""

import asyncio
import gc
import threading
import weakref

import numpy as np
import pytest

from numba_spirv import spirv

#: Enough rounds that the host is well ahead of the kernel.
ROUNDS = 20_000_000


@spirv.jit
def slowly_append(cell, digit, rounds):
    noise = 1
    for _ in range(rounds):
        noise = (noise * 5 + 1) ^ (noise >> 3)
    cell[0] = cell[0] * 10 + digit
    cell[1] = noise


@spirv.jit
def check_positive(value):
    if value <= 0:
        raise ValueError("not positive")


def new_cell():
    return spirv.to_device(np.zeros(2, np.int64))


def test_default_stream_orders_with_the_others():
    cell, first, second = new_cell(), spirv.stream(), spirv.stream()
    slowly_append[1, 1, first](cell, 1, ROUNDS)
    slowly_append[1, 1](cell, 2, ROUNDS // 2)
    slowly_append[1, 1, second](cell, 3, 0)
    assert cell.copy_to_host()[0] == 123


def test_event_orders_two_streams():
    cell, first, second, event = new_cell(), spirv.stream(), spirv.stream(), spirv.event(False)
    slowly_append[1, 1, first](cell, 1, ROUNDS)
    event.record(first)
    event.wait(second)
    slowly_append[1, 1, second](cell, 2, 0)
    assert cell.copy_to_host(stream=second)[0] == 12
    assert event.query()


def test_events_time_the_work_between_them():
    start, end = spirv.event(), spirv.event()
    with pytest.raises(spirv.CudaAPIError, match="never recorded"):
        start.elapsed_time(end)
    start.record()
    slowly_append[1, 1](new_cell(), 1, ROUNDS)
    end.record()
    end.synchronize()
    assert spirv.event_elapsed_time(start, end) == -end.elapsed_time(start) > 0


def test_callbacks_run_between_the_work_around_them():
    cell, stream, seen = spirv.managed_array(2, np.int64), spirv.stream(), []
    cell[:] = 0
    for digit in (1, 2):
        slowly_append[1, 1, stream](cell, digit, ROUNDS)
        stream.add_callback(lambda stream, status, tag: seen.append((tag, cell[0])), digit)
    stream.synchronize()
    assert seen == [(1, 1), (2, 12)]


def test_async_done_after_a_pinned_copy():
    async def compute():
        stream, host = spirv.stream(), spirv.pinned_array(2, np.int64)
        cell = new_cell()
        slowly_append[1, 1, stream](cell, 7, ROUNDS)
        cell.copy_to_host(host, stream)
        assert await stream.async_done() is stream
        return host[0]

    assert asyncio.run(compute()) == 7


def test_work_on_a_dropped_stream_is_waited_for():
    cell = spirv.managed_array(2, np.int64)
    cell[:] = 0
    slowly_append[1, 1, spirv.stream()](cell, 4, ROUNDS)
    slowly_append._configurations.clear()
    spirv.synchronize()
    assert cell[0] == 4


def test_per_thread_streams_differ():
    streams = []
    thread = threading.Thread(target=lambda: streams.append(spirv.per_thread_default_stream()))
    thread.start()
    thread.join()
    assert spirv.per_thread_default_stream() is spirv.per_thread_default_stream() is not streams[0]


def test_memory_dropped_in_flight_is_freed_afterwards():
    def free_bytes():
        return spirv.current_context().get_memory_info().free

    slowly_append[1, 1](new_cell(), 1, 0)
    gc.collect()
    spirv.synchronize()
    before = free_bytes()
    array = spirv.device_array(2**23, np.int64)
    slowly_append[1, 1](array, 1, 5 * ROUNDS)
    dropped = weakref.ref(array)
    del array
    held, running = before - free_bytes(), not spirv.default_stream().queue.is_idle()
    assert dropped() is None
    assert held == 2**26 or not running
    spirv.synchronize()
    assert free_bytes() == before


def test_defer_cleanup():
    gc.collect()
    spirv.synchronize()
    context = spirv.current_context()
    before = context.get_memory_info().free
    with spirv.defer_cleanup():
        spirv.device_array(1000, np.uint8)
        assert context.get_memory_info().free == before - 1000
    assert context.get_memory_info().free == before


def _through_event(stream):
    event = spirv.event()
    event.record(stream)
    event.synchronize()


@pytest.mark.parametrize(
    "synchronise",
    [
        lambda stream: spirv.synchronize(),
        lambda stream: stream.synchronize(),
        lambda stream: new_cell().copy_to_host(),
        lambda stream: slowly_append[1, 1](np.zeros(2, np.int64), 1, 0),
        _through_event,
    ],
)
def test_an_error_arrives_once_at_any_synchronisation(synchronise):
    stream = spirv.stream()
    check_positive[1, 1, stream](0)
    check_positive[1, 1, stream](1)
    with pytest.raises(ValueError, match=r"not positive.*check_positive"):
        synchronise(stream)
    check_positive[1, 1, stream](1)
    spirv.synchronize()


def test_debug_launches_raise_at_once():
    kernel = spirv.jit(debug=True)(check_positive.py_func)
    for _ in range(2):
        with pytest.raises(ValueError, match="not positive"):
            kernel[1, 1](0)


def test_prints_arrive_in_order_and_once(capsys):
    @spirv.jit
    def say(number):
        print("100%d {}", number)

    for number in range(3):
        say[1, 1](number)
    spirv.synchronize()
    spirv.synchronize()
    assert capsys.readouterr().out == "100%d {} 0\n100%d {} 1\n100%d {} 2\n"
