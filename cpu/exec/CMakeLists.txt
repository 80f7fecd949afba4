# What runs beside compiled kernels. None of it uses LLVM.

# gantry_add_fiber_layer(<arguments of gantry_add_layer>)
#
# A layer that runs on a fiber. The sanitizers cannot follow a switch of stacks.
function(gantry_add_fiber_layer)
  gantry_add_layer(${ARGN})
  target_link_libraries(${layer} PRIVATE Boost::headers)
  target_compile_options(${layer} PRIVATE -fno-sanitize=all)
endfunction()

add_subdirectory(common)
add_subdirectory(library)
add_subdirectory(fibers)
add_subdirectory(loops)
add_subdirectory(tma)
add_subdirectory(matrices)
add_subdirectory(calls)
add_subdirectory(check)
add_subdirectory(profile)
