"""What happens when arrays and programs are dropped, and trim_cache."""

import gc

import gantry
import numpy as np
import pytest
from holds import blocks, driver_calls, held, only_cpu
from kernels import ONE_KERNEL, VALUES
from support import python

MIB = 2**20


def address_of(result, bare):
    is_numpys = isinstance(result, np.ndarray)
    return result.ctypes.data if is_numpys else bare.from_dlpack(result).address


@only_cpu
@pytest.mark.parametrize("name", ["doubled", "doubled_for_host"])
def test_a_dropped_result_is_not_reused_under_a_consumer(program, bare, name):
    results, out = [program[name](VALUES)], bare.upload(0 * VALUES)
    x, other = bare.upload(VALUES + 1), bare.stream()
    bare.synchronize(bare.own_stream)
    x.stream = None
    address = address_of(results[0], bare)
    with held(bare.own_stream):
        bare.copy(out.address, address, VALUES.nbytes, bare.own_stream)
        calls = driver_calls()
        assert not blocks(results.clear)
        assert driver_calls() == calls
        for _ in range(3):
            program[name](x, stream=other)
        bare.synchronize(other)
    assert np.array_equal(bare.download(out), 2 * VALUES)


@only_cpu
def test_a_dropped_array_is_not_reused_under_its_own_work(program, bare):
    arrays, out, stream = [program.doubled(VALUES)], program.empty(VALUES.size), bare.stream()
    ones = program.doubled(np.ones_like(VALUES))
    with held(stream):
        program.enqueue(arrays[0], out, stream=stream)
        assert not blocks(arrays.clear)
        program.doubled(ones)
    assert np.array_equal(out.numpy(), 4 * VALUES)


def test_an_array_that_was_never_exported_is_reused(program):
    x = program.doubled(VALUES)
    gantry.trim_cache()
    for _ in range(20):
        program.same(program.doubled(x))
    assert gantry.trim_cache() < 3 * VALUES.nbytes


@only_cpu
def test_a_dropped_program_waits_for_nothing(program, bare, target):
    def modules():
        return gantry.counters()["gpu.live_modules"]

    x, stream = bare.upload(VALUES), bare.stream()
    gc.collect()
    programs = [gantry.compile(ONE_KERNEL, target=target, opt_level=0)]
    programs[0].doubled(x)
    loaded = modules()
    with held(stream):
        program.enqueue(x, x, stream=stream)
        assert not blocks(lambda: (programs.clear(), gc.collect()))
    gantry.compile(ONE_KERNEL, target=target, opt_level=0)
    assert modules() == loaded
    gantry.trim_cache()
    assert modules() == loaded - 1


def test_garbage_is_collected_during_anothers_capture(program, bare, target):
    x, stream = bare.upload(VALUES), bare.stream()
    own = gantry.compile(ONE_KERNEL, target=target, opt_level=0)
    garbage = [own, own.doubled(x, stream=stream), program.doubled_for_host(VALUES)]
    garbage += [bare.from_dlpack(program.doubled(x, stream=stream)), garbage]
    del own, garbage
    with gantry.errors():
        bare.capture(bare.stream(), gc.collect)


def test_a_dropped_programs_destructors_run_by_exit(target):
    extra = """
      llvm.mlir.global_dtors dtors = [@bye], priorities = [0 : i32], data = [#llvm.zero]
      llvm.func @printI64(i64)
      llvm.func @bye() {
        %n = llvm.mlir.constant(7 : i64) : i64
        llvm.call @printI64(%n) : (i64) -> ()
        llvm.return
      }"""
    script = f"""
        import gantry, kernels
        gantry.compile(kernels.ONE_KERNEL + {extra!r}, target={target!r}).doubled(kernels.VALUES)
    """
    assert python(script).stdout == "7"


def test_trim_cache(program, bare):
    gantry.trim_cache()
    kept, dropped = program.empty(MIB), program.empty(MIB // 4)
    lent = bare.from_dlpack(program.empty(MIB // 2))
    assert gantry.trim_cache() == 0
    del dropped, lent
    assert gantry.trim_cache() == 3 * MIB
    del kept
    assert [gantry.trim_cache(), gantry.trim_cache()] == [4 * MIB, 0]


def test_trim_cache_starts_no_driver():
    done = python(
        """
        import ctypes, gantry
        def is_loaded(name):
            return name in open("/proc/self/maps").read()
        print(gantry.trim_cache(), is_loaded("libmlir_cuda"), is_loaded("libmlir_rocm"))
        wrapper = ctypes.CDLL(gantry.shared_libs("cuda")[0])
        print(gantry.trim_cache(), is_loaded("libgantry_cpu"), is_loaded("libcuda.so"))
        wrapper.mgpuMemAlloc.restype = ctypes.c_void_p
        address = wrapper.mgpuMemAlloc(ctypes.c_uint64(4096), None, 0)
        wrapper.mgpuMemFree(ctypes.c_void_p(address), None)
        print(gantry.trim_cache())
    """,
        GANTRY_DEVICE="cpu",
    )
    assert done.stdout == "0 False False\n0 False False\n4096\n"
