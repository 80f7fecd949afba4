# One test for each wrapper, <name> and hip-<name>, from sources compiled once.
function(gantry_add_wrapper_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;CUDA_SOURCES;LINK;LABELS;ENVIRONMENT")
  add_library(${name}-objects OBJECT ${arg_SOURCES})
  gantry_uses_gtest(${name}-objects)
  set(rest ${arg_LINK} LABELS ${arg_LABELS} ENVIRONMENT ${arg_ENVIRONMENT})
  gantry_add_test(${name} SOURCES $<TARGET_OBJECTS:${name}-objects> ${arg_CUDA_SOURCES}
                  LINK mlir_cuda_runtime gantry_calls ${rest})
  gantry_add_test(hip-${name} SOURCES $<TARGET_OBJECTS:${name}-objects>
                  LINK mlir_rocm_runtime gantry_calls_hip ${rest})
  if(GANTRY_SANITIZER STREQUAL "thread") # The wrappers share all the code that has locks.
    gantry_only_in_full(hip-${name})
  endif()
endfunction()

# The failures are slow under AddressSanitizer, so that is left to the full tests.
if(DEFINED ENV{GANTRY_TEST_FULL})
  set(asan_if_full asan)
endif()

# These run on whichever device there is, and are in the GPU bundle.
gantry_add_wrapper_tests(wrapper-test
  SOURCES CallsTest.cpp HostTest.cpp OrderTest.cpp RandomProgramTest.cpp RegistrationTest.cpp
  LINK mlir_async_runtime
  LABELS asan tsan)

# A checked run and a timeline make driver calls of their own, which a capture must survive.
foreach(test IN ITEMS wrapper-test hip-wrapper-test)
  foreach(setting IN ITEMS CHECK=1 TRACE=${test}.json)
    string(REGEX REPLACE "=.*" "" name ${setting})
    add_test(NAME ${test}-captures-${name}
             COMMAND ${test} --gtest_brief=1 --gtest_filter=Host.Replays*:Host.OtherWork*)
    set_tests_properties(${test}-captures-${name} PROPERTIES ENVIRONMENT GANTRY_${setting})
  endforeach()
endforeach()

set(small_devices GANTRY_DEVICE=cpu GANTRY_CPU_DEVICES=2 GANTRY_CPU_MEMORY_MIB=64)
gantry_add_wrapper_tests(wrapper-cost-test
  SOURCES CostTest.cpp
  CUDA_SOURCES CudaTest.cpp
  LINK gantry_cpu
  ENVIRONMENT ${small_devices})

foreach(test IN ITEMS wrapper-cost-test hip-wrapper-cost-test)
  add_test(NAME ${test}-one-device COMMAND ${test} --gtest_brief=1 --gtest_filter=Limits.*)
  set_tests_properties(${test}-one-device PROPERTIES
                       ENVIRONMENT "GANTRY_DEVICE=cpu;GANTRY_CPU_DEVICES=1")
endforeach()

# The hold keeps the uploads pending, so that the calls which order them are made.
gantry_add_wrapper_tests(wrapper-failure-test
  SOURCES FailureTest.cpp
  LINK gantry_cpu
  ENVIRONMENT ${small_devices} GANTRY_CPU_HOLD=1
  LABELS ${asan_if_full})

gantry_add_wrapper_tests(wrapper-model-test
  SOURCES ModelTest.cpp ReferenceModel.cpp
  LINK gantry_cpu
  ENVIRONMENT GANTRY_DEVICE=cpu)

gantry_add_wrapper_tests(wrapper-checked-call-test
  SOURCES CheckedCallTest.cpp
  LINK gantry_cpu mlir_runner_utils
  ENVIRONMENT ${small_devices})

# Without a memory protection key, pages are closed to the host in another way.
add_test(NAME wrapper-checked-call-test-without-keys
         COMMAND wrapper-checked-call-test --gtest_brief=1 --gtest_filter=HostAccess.*)
set_tests_properties(wrapper-checked-call-test-without-keys PROPERTIES
                     ENVIRONMENT "GANTRY_DEVICE=cpu;TEST_WITHOUT_KEYS=1")

gantry_add_test(hip-wrapper-own-test
  SOURCES HipTest.cpp
  LINK mlir_rocm_runtime gantry_cpu gantry_direct_hip
  ENVIRONMENT ${small_devices} GANTRY_CPU_REMAP_HOST=1 GANTRY_CPU_HOLD=1)

gantry_add_test(wrapper-real-driver-test
  SOURCES RealDriverTest.cpp
  LINK mlir_cuda_runtime gantry_direct
  ENVIRONMENT GANTRY_DEVICE=gpu)
add_dependencies(wrapper-real-driver-test gantry_null_driver)
