foreach(format IN ITEMS llvm isa)
  gantry_add_lit(hopper-programs-${format} --param format=${format} --param toolkit=${CUDA_TOOLKIT})
  set_tests_properties(hopper-programs-${format} PROPERTIES SKIP_REGULAR_EXPRESSION "skipped: ")
endforeach()

# add_hopper_test(<name> <setting> <module>...)
function(add_hopper_test name setting)
  gantry_add_python_test(hopper-${name} TESTS ${ARGN}
                         ENVIRONMENT GANTRY_DEVICE=cpu GANTRY_CPU_DEVICES=2 ${setting})
endfunction()

set(kernels test_copies test_intrinsics test_launches test_maps test_products)
add_hopper_test(kernels GANTRY_CHECK=0 ${kernels})
add_hopper_test(warps GANTRY_CPU_EXECUTOR=loops test_copies test_intrinsics test_launches test_cutlass)
add_hopper_test(checked GANTRY_CHECK=1 ${kernels} test_cutlass)
add_hopper_test(faults GANTRY_CHECK=0 test_faults)
