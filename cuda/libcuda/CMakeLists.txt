# The CPU device as a libcuda.so.1. It has a folder of its own, so that it shadows a real driver
# only for a program that gantry-exec runs.
gantry_declare_layer(USES cuda/forwarding)
gantry_add_library(gantry_libcuda EXPORTS ${GANTRY_DRIVER_LISTS}/driver-exports.txt
                   SOURCES CpuDevice.cpp LINK gantry_cuda_forwarding)
set_target_properties(gantry_libcuda PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gantry-cuda)
