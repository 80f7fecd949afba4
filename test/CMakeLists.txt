include(GantryTest)

add_custom_target(check-gantry
  COMMAND ${CMAKE_CTEST_COMMAND} --output-on-failure
  WORKING_DIRECTORY ${PROJECT_BINARY_DIR} USES_TERMINAL)
add_dependencies(check-gantry gantry-tests)

set(GANTRY_MORE_AMD_CHIPS "" CACHE STRING "Further chips for the GPU bundle, such as gfx1030")
set(GANTRY_ROCM ${PROJECT_SOURCE_DIR}/build/deps/rocm CACHE PATH
    "The ROCm folder, with amdgcn/bitcode and llvm/bin/ld.lld, that the tests lower with")
set(GANTRY_AMD_CHIPS gfx90a gfx942 gfx1100 gfx1201 ${GANTRY_MORE_AMD_CHIPS})
list(REMOVE_DUPLICATES GANTRY_AMD_CHIPS)

# This comes first, because the others call its functions.
add_subdirectory(common)

# These folders mirror the source tree.
add_subdirectory(async)
add_subdirectory(cpu/compiler/amdgpu)
add_subdirectory(cpu/compiler/jit)
add_subdirectory(cpu/compiler/loops)
add_subdirectory(cpu/compiler/ptx)
add_subdirectory(cpu/debug)
add_subdirectory(cpu/device)
add_subdirectory(cpu/exec/check)
add_subdirectory(cpu/exec/matrices)
add_subdirectory(cpu/profile)
add_subdirectory(cpu/triton)
add_subdirectory(cuda/hopper)
add_subdirectory(cuda/libcuda)
add_subdirectory(cuda/sparse)
add_subdirectory(engine)
add_subdirectory(python)
add_subdirectory(runtime/gpu/unit)
add_subdirectory(runtime/gpu/wrapper)
add_subdirectory(runtime/gpu/devices) # It calls a function of wrapper.
add_subdirectory(runtime/sparse)
add_subdirectory(runtime/support)
add_subdirectory(runtime/trace)
add_subdirectory(runtime/utils)
add_subdirectory(tools)

# These test the product as a whole.
add_subdirectory(bundle)
add_subdirectory(capi)
add_subdirectory(conformance)
add_subdirectory(docs)
add_subdirectory(install)
add_subdirectory(isolation)
add_subdirectory(layers)
add_subdirectory(lint)
add_subdirectory(programs)
