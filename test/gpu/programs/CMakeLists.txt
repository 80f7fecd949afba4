foreach(format IN ITEMS llvm isa bin fatbin)
  gantry_add_lit(gpu-programs-${format} --param format=${format}
                 --param toolkit=${CUDA_TOOLKIT})
  set_tests_properties(gpu-programs-${format} PROPERTIES
                       SKIP_REGULAR_EXPRESSION "does not take format")
endforeach()
