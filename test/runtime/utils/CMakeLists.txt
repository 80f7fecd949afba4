add_library(utils-peers STATIC Peers.cpp)
target_include_directories(utils-peers PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(utils-peers PRIVATE
  GANTRY_LIBRARY_DIR="${CMAKE_LIBRARY_OUTPUT_DIRECTORY}"
  STOCK_LIBRARY_DIR="${LLVM_LIBRARY_DIR}")
target_link_libraries(utils-peers PUBLIC gantry_headers PRIVATE ${CMAKE_DL_LIBS})
if(GANTRY_SANITIZER MATCHES undefined) # Callers match the ABI, not the C++ types.
  target_compile_options(utils-peers PUBLIC -fno-sanitize=function)
endif()
add_dependencies(utils-peers mlir_runner_utils mlir_c_runner_utils)

gantry_add_test(utils-test
                SOURCES ApFloatTest.cpp BadMemRefTest.cpp CopyTest.cpp NumbersTest.cpp PrintTest.cpp
                LINK utils-peers LABELS asan)
gantry_add_lit(utils-programs)
