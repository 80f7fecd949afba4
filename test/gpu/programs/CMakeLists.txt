foreach(format IN ITEMS llvm isa bin fatbin)
  gantry_add_lit(gpu-programs-${format} --param format=${format}
                 --param toolkit=${CUDA_TOOLKIT})
  set_tests_properties(gpu-programs-${format} PROPERTIES
                       SKIP_REGULAR_EXPRESSION "does not take format")
endforeach()

# Left to itself, the CPU device runs kernels this small on fibers.
gantry_add_lit(gpu-programs-loops --param format=llvm --param executor=loops
               --param toolkit=${CUDA_TOOLKIT} --filter "kernels/|faults|semantics|private|assert|bad-address")

# MLIR 19 reloads the module at each launch. The other programs use syntax, or
# need lowerings, that it lacks.
find_program(MLIR_19_OPT mlir-opt-19)
find_program(MLIR_19_RUNNER mlir-cpu-runner-19)
if(MLIR_19_OPT AND MLIR_19_RUNNER)
  gantry_add_lit(gpu-programs-mlir-19 --param toolkit=${CUDA_TOOLKIT}
    --param opt=${MLIR_19_OPT} --param runner=${MLIR_19_RUNNER}
    --filter "host/|all-reduce|shuffle|grid|dynamic-shared|limits|stream-as-event|download")
endif()
