find_package(benchmark REQUIRED)
find_package(TBB REQUIRED)

set(tools ${LLVM_TOOLS_BINARY_DIR})
add_custom_command(OUTPUT loop.ll DEPENDS loop.mlir VERBATIM
  COMMAND ${tools}/mlir-opt ${CMAKE_CURRENT_SOURCE_DIR}/loop.mlir -o loop.llvm.mlir
          "-async-parallel-for=num-workers=-1 min-task-size=512" -async-to-async-runtime
          -async-runtime-ref-counting -async-runtime-ref-counting-opt -arith-expand
          -convert-async-to-llvm -convert-scf-to-cf -convert-to-llvm
          -reconcile-unrealized-casts
  COMMAND ${tools}/mlir-translate -mlir-to-llvmir loop.llvm.mlir -o loop.ll)
add_custom_command(OUTPUT loop.o DEPENDS loop.ll VERBATIM
  COMMAND ${tools}/clang -O2 -fPIC -Wno-override-module -c loop.ll -o loop.o)

# Linked to Gantry's runtime. compare.py preloads LLVM's in its place.
add_executable(async-bench Workloads.cpp loop.o)
target_include_directories(async-bench PRIVATE ${PROJECT_SOURCE_DIR}
                           ${PROJECT_SOURCE_DIR}/runtime/include)
target_link_libraries(async-bench PRIVATE mlir_async_runtime TBB::tbb
                      benchmark::benchmark)

add_dependencies(async-bench utils-load)

# The workloads check their results, so one turn of each is a test.
add_test(NAME async-bench COMMAND async-bench --benchmark_min_time=0)
set_tests_properties(async-bench PROPERTIES FAIL_REGULAR_EXPRESSION "ERROR OCCURRED")
add_dependencies(gantry-tests async-bench)
