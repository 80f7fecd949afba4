"""Memory that both the host and the device can use: pinned, managed and host_shared."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from holds import all_held, held, only_cpu
from kernels import VALUES
from support import ON_CPU

late = all_held if ON_CPU else contextlib.nullcontext


@pytest.fixture(params=["pinned", "managed", "host_shared", "NumPy over pinned"])
def share(request, program, bare, target):
    """Makes an argument with the given values, and a view of it that waits for nothing."""
    if request.param == "managed" and target == "rocm":
        pytest.skip("DLPack has no type for ROCm's managed memory")

    def make(values):
        if request.param == "host_shared":
            return 2 * (program.doubled_for_host(values / 2)[:],)
        array = bare.managed(values) if request.param == "managed" else bare.pinned(values)
        view = array.on_host()
        return view if request.param == "NumPy over pinned" else array, view

    return make


@pytest.mark.parametrize("has_stream", [False, True])
def test_results_are_complete_on_return(program, bare, share, has_stream):
    stream = bare.stream() if has_stream else None
    (x, _), (y, seen) = share(VALUES), share(0 * VALUES)
    on_device = bare.upload(3 * VALUES)
    with late():
        program.enqueue(x, y, stream=stream)
        assert np.array_equal(seen, 2 * VALUES)
        program.copy(on_device, y, stream=stream)
        assert np.array_equal(seen, 3 * VALUES)


@pytest.mark.parametrize("kind", ["pinned", "managed"])
def test_host_code_comes_after_the_stream(program, bare, target, kind):
    if kind == "managed" and target == "rocm":
        pytest.skip("DLPack has no type for ROCm's managed memory")
    x = getattr(bare, kind)(0 * VALUES)
    source = bare.upload(VALUES + 5)
    with late():
        bare.copy(x.address, source.address, VALUES.nbytes, bare.own_stream)
        assert program.first(x, stream=bare.own_stream) == 5


@only_cpu
def test_no_other_stream_is_waited_for(program, bare):
    """Registering would make the call wait for all of Gantry's work, to unregister."""
    stream, other, busy = bare.stream(), bare.stream(), bare.upload(VALUES)
    x, y = bare.pinned(VALUES), program.doubled_for_host(VALUES)[:]
    with ThreadPoolExecutor(1) as pool, held(other):
        program.enqueue(busy, busy, stream=other)
        pool.submit(program.enqueue, x, y, stream=stream).result(timeout=30)
        assert bare.is_busy(other)


def test_a_view_of_a_managed_array_is_complete_on_return(program, bare, target):
    if target == "rocm":
        pytest.skip("DLPack has no type for ROCm's managed memory")
    x = bare.managed(VALUES)
    view = program.same(x)
    with late():
        program.enqueue(view, view, stream=bare.stream())
        assert np.array_equal(x.on_host(), 2 * VALUES)


def test_a_view_of_a_pinned_array_is_numpys(program, bare):
    x = bare.pinned(VALUES)
    assert np.shares_memory(program.same(x), x.on_host())
