# For one front end: the planted bugs, and the GPU programs with no report.
function(add_checked_runs name)
  gantry_add_lit(gpu-planted-${name} ${ARGN})
  set(CMAKE_CURRENT_SOURCE_DIR ${PROJECT_SOURCE_DIR}/test/programs)
  gantry_add_lit(gpu-checked-${name} --param check=1 ${ARGN})
  set_tests_properties(gpu-planted-${name} gpu-checked-${name} PROPERTIES
                       ENVIRONMENT GANTRY_DEVICE=cpu SKIP_REGULAR_EXPRESSION "skipped: ")
endfunction()

set(cuda --param toolkit=${CUDA_TOOLKIT})
set(rocm --param target=rocm --param format=llvm --param toolkit=${GANTRY_ROCM})
add_checked_runs(llvm ${cuda} --param format=llvm)
add_checked_runs(isa ${cuda} --param format=isa --param slow=1)
add_checked_runs(gfx90a ${rocm} --param chip=gfx90a --param slow=1)
add_checked_runs(gfx1100 ${rocm} --param chip=gfx1100 --param slow=1)

find_package(Boost REQUIRED COMPONENTS context)
gantry_layers_in(executors cpu/exec)
gantry_add_test(check-model-test SOURCES MemoryModelTest.cpp ModelTest.cpp
                LINK ${executors} Boost::context)
gantry_add_python_test(check-planted TESTS test_global_races test_hazards ENVIRONMENT GANTRY_CHECK=1)
