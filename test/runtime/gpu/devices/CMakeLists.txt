# In the GPU bundle too, where the machine has two devices. Kernels stay on fibers, because
# compiling them as loops late in the load test would look like a leak.
gantry_add_wrapper_tests(devices-test
  SOURCES DevicesTest.cpp LoadTest.cpp
  ENVIRONMENT GANTRY_DEVICE=cpu GANTRY_CPU_DEVICES=2 GANTRY_CPU_EXECUTOR=fibers
  LABELS tsan)
