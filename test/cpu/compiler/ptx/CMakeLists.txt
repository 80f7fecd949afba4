foreach(name IN ITEMS blackwell chips cuda floats grid_sync integers intrinsics language
                      libdevice matrices refusals replay round_trip tensor_cores video)
  gantry_add_python_test(ptx-${name} TESTS test_${name})
endforeach()
gantry_add_python_test(ptx-grid_sync-checked TESTS test_grid_sync ENVIRONMENT GANTRY_CHECK=1)
gantry_add_python_test(ptx-matrices-as-loops TESTS test_tensor_cores test_matrices.Matrices.test_ldmatrix
                       ENVIRONMENT GANTRY_CPU_EXECUTOR=loops)
gantry_only_in_full(ptx-matrices-as-loops)

# The fuzzer needs its own, instrumented copy of the front end, so it is built
# and run only under GANTRY_TEST_FULL=1.
add_library(ptx-fuzzer-entry OBJECT EXCLUDE_FROM_ALL Fuzzer.cpp)
target_include_directories(ptx-fuzzer-entry SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
target_link_libraries(ptx-fuzzer-entry PUBLIC Gantry::archive)

set(root ${PROJECT_SOURCE_DIR})
file(GLOB_RECURSE front_end ${root}/cpu/compiler/ptx/*.cpp)
# The front end takes the addresses of functions in these.
gantry_layers_in(executors cpu/exec)
find_package(Boost REQUIRED COMPONENTS context)
llvm_map_components_to_libnames(llvm_archives bitreader transformutils)
add_executable(ptx-fuzzer EXCLUDE_FROM_ALL ${front_end} ${root}/cpu/compiler/simt/Builder.cpp
               ${root}/cpu/compiler/simt/Input.cpp ${root}/cpu/compiler/simt/Rounding.cpp
               ${root}/cpu/compiler/simt/HostConstants.cpp ${root}/cpu/compiler/simt/Probes.cpp
               ${root}/runtime/image/Containers.cpp)
set_target_properties(ptx-fuzzer PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_precompile_headers(ptx-fuzzer PRIVATE
  $<TARGET_PROPERTY:gantry_llvm_headers,PRECOMPILE_HEADERS>)
target_compile_options(ptx-fuzzer PRIVATE -O1 -UNDEBUG
                       -fsanitize=fuzzer,address)
target_link_options(ptx-fuzzer PRIVATE -fsanitize=fuzzer,address)
target_link_libraries(ptx-fuzzer PRIVATE ptx-fuzzer-entry ${executors} Boost::context ${llvm_archives})
add_test(NAME ptx-fuzz COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fuzz.sh ${PROJECT_BINARY_DIR}
         ${Python3_EXECUTABLE} ${GANTRY_TEST_RUNNER} ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(ptx-fuzz PROPERTIES ENVIRONMENT "${GANTRY_TEST_PLACES}" SKIP_RETURN_CODE 77
                     RESOURCE_LOCK build-folder)
