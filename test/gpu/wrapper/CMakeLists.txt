# These run on whichever device there is, and are in the GPU bundle.
gantry_add_test(wrapper-test
  SOURCES CallsTest.cpp OrderTest.cpp RandomProgramTest.cpp RegistrationTest.cpp
  LINK mlir_cuda_runtime gantry_direct
  LABELS asan tsan)

set(small_devices GANTRY_DEVICE=cpu GANTRY_CPU_DEVICES=2 GANTRY_CPU_MEMORY_MIB=64)
gantry_add_test(wrapper-cost-test
  SOURCES CostTest.cpp
  LINK mlir_cuda_runtime gantry_cpu gantry_direct
  ENVIRONMENT ${small_devices})

# The delay keeps the uploads pending, so that the calls which order them are made.
gantry_add_test(wrapper-failure-test
  SOURCES FailureTest.cpp
  LINK mlir_cuda_runtime gantry_cpu gantry_direct
  ENVIRONMENT ${small_devices} GANTRY_CPU_COPY_DELAY_MS=1
  LABELS asan)

gantry_add_test(wrapper-real-driver-test
  SOURCES RealDriverTest.cpp
  LINK mlir_cuda_runtime gantry_direct
  ENVIRONMENT GANTRY_DEVICE=gpu)
add_dependencies(wrapper-real-driver-test gantry_null_driver)
