# Declares the tests. ctest may run several at once, so a test states what it needs:
#
# - PROCESSORS is how many commands it runs in parallel.
# - RESOURCE_LOCK build-folder is for a test that builds in the build folder or installs
#   from it, because ninja and `cmake --install` both write their records there.
# - COST is its rough CPU time in seconds, for the slow tests, which then start first.

find_package(GTest REQUIRED)
include(GantryPythonTest)

# <label>-tests builds what the tests with that ctest label need. The presets of
# the same names build and run only those.
foreach(label IN ITEMS gantry asan engine isolation tsan)
  add_custom_target(${label}-tests)
endforeach()
add_dependencies(gantry-tests gantry-libraries)

# Optimising test bodies costs far more time than it saves. All are compiled alike,
# so that they can share one precompiled header.
gantry_add_precompiled_header(gantry_test_headers OPTIONS -O0 -fPIC
                              HEADERS <filesystem> <fstream> <random> <gmock/gmock.h>)
target_link_libraries(gantry_test_headers PRIVATE GTest::gmock)

# gantry_only_in_full(<test>...)
#
# Leaves tests to `scripts/test --full`, because they repeat another test in one more setting.
function(gantry_only_in_full)
  if(NOT DEFINED ENV{GANTRY_TEST_FULL})
    set_tests_properties(${ARGN} PROPERTIES DISABLED TRUE)
  endif()
endfunction()

# gantry_uses_gtest(<target>)
function(gantry_uses_gtest target)
  target_link_libraries(${target} PRIVATE Gantry::archive GTest::gmock)
  gantry_use_precompiled_header(gantry_test_headers ${target})
endfunction()

# gantry_add_test(<name> SOURCES <file>... [LINK <lib>...] [LABELS <label>...]
#                 [ENVIRONMENT <NAME=value>...])
#
# Adds a GoogleTest program, libexec/<name>, that ctest runs as one test.
function(gantry_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK;LABELS;ENVIRONMENT")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LINK} GTest::gtest_main)
  gantry_uses_gtest(${name})
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES LABELS "${arg_LABELS}"
                       ENVIRONMENT "${arg_ENVIRONMENT}")
  foreach(label IN ITEMS gantry ${arg_LABELS})
    add_dependencies(${label}-tests ${name})
  endforeach()
endfunction()

# gantry_add_lit(<name> [<lit option>...])
#
# Runs lit on the .mlir and .test files in and below the current folder.
function(gantry_add_lit name)
  add_test(NAME ${name} COMMAND ${LLVM_TOOLS_BINARY_DIR}/lit -sv --no-progress-bar
           -j ${GANTRY_TEST_WORKERS}
           --param build=${PROJECT_BINARY_DIR} --param llvm=${LLVM_TOOLS_BINARY_DIR}
           --param output=${CMAKE_CURRENT_BINARY_DIR}/${name}
           ${ARGN} ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES PROCESSORS ${GANTRY_TEST_WORKERS})
endfunction()

# gantry_add_engine_lit(<name> <target>...)
#
# gantry_add_lit, for tests that run gantry-run and need these targets. They have the label
# `engine`, by which the full tests run them under the sanitizers too.
function(gantry_add_engine_lit name)
  gantry_add_lit(${name} --param toolkit=${CUDA_TOOLKIT} --param rocm=${GANTRY_ROCM}
                 --param sanitizer=${GANTRY_SANITIZER} --param compiler=${CMAKE_C_COMPILER})
  set_tests_properties(${name} PROPERTIES LABELS engine)
  add_dependencies(engine-tests gantry-run ${ARGN})
  add_dependencies(gantry-tests gantry-run ${ARGN})
endfunction()
