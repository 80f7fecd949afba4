find_package(benchmark REQUIRED)

add_executable(gpu-bench Main.cpp Workloads.cpp)
target_link_libraries(gpu-bench PRIVATE gantry_direct benchmark::benchmark)
add_dependencies(gpu-bench mlir_cuda_runtime gantry_baseline gantry_null_driver)

add_test(NAME gpu-bench-calls COMMAND gpu-bench --count-calls)
add_dependencies(gantry-tests gpu-bench)
