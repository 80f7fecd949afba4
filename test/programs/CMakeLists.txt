foreach(format IN ITEMS llvm isa bin fatbin)
  gantry_add_lit(gpu-programs-${format} --param format=${format}
                 --param toolkit=${CUDA_TOOLKIT})
  set_tests_properties(gpu-programs-${format} PROPERTIES
                       SKIP_REGULAR_EXPRESSION "does not take format")
endforeach()

# Left to itself, the CPU device runs kernels this small on fibers.
gantry_add_lit(gpu-programs-loops --param format=llvm --param executor=loops
  --param toolkit=${CUDA_TOOLKIT} --filter "kernels/|faults|semantics|private|assert|bad-address"
  --filter-out "mma|printf|spin")
gantry_add_lit(gpu-programs-loops-gfx90a --param target=rocm --param format=llvm
  --param chip=gfx90a --param executor=loops --param toolkit=${GANTRY_ROCM}
  --filter "all-reduce|shuffle|workgroup-memory|waves|amdgpu-buffers|printf")

# Waves of 64 and of 32. scripts/setup provides ROCm 6 for the full tests.
gantry_add_lit(gpu-programs-debuggable --param format=llvm --param setting=GANTRY_DEBUG=1
               --param toolkit=${CUDA_TOOLKIT})
gantry_only_in_full(gpu-programs-debuggable)

set(deps ${PROJECT_SOURCE_DIR}/build/deps)
foreach(chip IN ITEMS gfx90a gfx1100)
  set(on_chip --param target=rocm --param format=llvm --param chip=${chip})
  gantry_add_lit(gpu-programs-${chip} ${on_chip} --param toolkit=${GANTRY_ROCM})
  if(EXISTS ${deps}/rocm6/amdgcn)
    gantry_add_lit(gpu-programs-${chip}-rocm-6 ${on_chip} --param toolkit=${deps}/rocm6
                   --param hip_6=${deps}/hip6/lib)
    gantry_only_in_full(gpu-programs-${chip}-rocm-6)
  endif()
endforeach()
gantry_only_in_full(gpu-programs-gfx1100)
gantry_add_lit(gpu-programs-hsaco --param target=rocm --param format=bin
               --param toolkit=${GANTRY_ROCM})
set_tests_properties(gpu-programs-hsaco PROPERTIES SKIP_REGULAR_EXPRESSION "does not take format")

gantry_add_python_test(lowering-cache TESTS test_cached_lower)
