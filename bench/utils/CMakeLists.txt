# Built on demand: report.py asks for utils-bench.
find_package(benchmark REQUIRED)
add_executable(utils-load EXCLUDE_FROM_ALL Load.c)
target_link_libraries(utils-load PRIVATE ${CMAKE_DL_LIBS})
add_executable(utils-bench EXCLUDE_FROM_ALL Workloads.cpp)
target_link_libraries(utils-bench PRIVATE utils-peers benchmark::benchmark)
add_dependencies(utils-bench utils-load)
