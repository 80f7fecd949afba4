"""The CPU device's controls for tests, which hold work back and tell who waits for it."""

import contextlib
import ctypes
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from producers import CPU_DEVICE
from support import ON_CPU

only_cpu = pytest.mark.skipif(not ON_CPU, reason="it needs the CPU device's controls")

device = ctypes.CDLL(CPU_DEVICE) if ON_CPU else None


@contextlib.contextmanager
def held(stream):
    device.gantryCpuHold(ctypes.c_void_p(stream))
    try:
        yield
    finally:
        device.gantryCpuRelease(ctypes.c_void_p(stream))


@contextlib.contextmanager
def all_held():
    """Work starts only when a wait needs it, so any missing order gives a wrong value."""
    device.gantryCpuHoldAll(1)
    try:
        yield
    finally:
        device.gantryCpuHoldAll(0)


def blocks(action, library=None):
    """Runs `action` on a new thread, until it returns or waits for the device's work.

    The thread has `library`'s device, if one is given.
    """
    pool = ThreadPoolExecutor(1, initializer=library and library.enter)
    outcome = pool.submit(action)
    pool.shutdown(wait=False)
    while wait([outcome], timeout=0.005).not_done:
        if device.gantryCpuBlockedThreads():
            return True
    outcome.result()
    return False


def driver_calls():
    return device.gantryCpuCallCount(None)
