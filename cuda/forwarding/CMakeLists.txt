# The symbols of libcuda.so.1, for the wrapper and for the CPU device's own libcuda.so.1. This is
# an archive, so that the static wrapper leaves it out and can be linked beside the real driver.
gantry_declare_layer(USES cuda/api)
add_library(gantry_cuda_forwarding STATIC Trampolines.cpp)
target_link_libraries(gantry_cuda_forwarding PUBLIC gantry_includes PRIVATE Cuda::headers
                      INTERFACE Gantry::archive)
target_include_directories(gantry_cuda_forwarding PRIVATE ${GANTRY_DRIVER_LISTS})
