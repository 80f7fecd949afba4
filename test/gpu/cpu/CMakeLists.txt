gantry_add_test(cpu-device-test
  SOURCES CpuDeviceTest.cpp ${PROJECT_SOURCE_DIR}/cpu/fibers/Printf.cpp
  LINK gantry_direct
  ENVIRONMENT GANTRY_DEVICE=cpu)
