set(GANTRY_MORE_AMD_CHIPS "" CACHE STRING "Further chips for the GPU bundle, such as gfx1030")
set(GANTRY_ROCM ${PROJECT_SOURCE_DIR}/build/deps/rocm CACHE PATH
    "The ROCm folder, with amdgcn/bitcode and llvm/bin/ld.lld, that the tests lower with")
set(GANTRY_AMD_CHIPS gfx90a gfx942 gfx1100 gfx1201 ${GANTRY_MORE_AMD_CHIPS})
list(REMOVE_DUPLICATES GANTRY_AMD_CHIPS)

add_subdirectory(kernels)

add_subdirectory(amdgpu)
add_subdirectory(bundle)
add_subdirectory(check)
add_subdirectory(conformance)
add_subdirectory(cpu)
add_subdirectory(hopper)
add_subdirectory(loops)
add_subdirectory(programs)
add_subdirectory(ptx)
add_subdirectory(sparse)
add_subdirectory(support)
add_subdirectory(unit)
add_subdirectory(wrapper)
# After wrapper, whose function it calls.
add_subdirectory(devices)
