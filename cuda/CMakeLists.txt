# The table of driver functions, which tests and benchmarks also use.
add_library(gantry_cuda_api OBJECT CudaApi.cpp)
target_link_libraries(gantry_cuda_api PUBLIC Gantry::archive Cuda::headers)

gantry_add_library(mlir_cuda_runtime
  EXPORTS exports.txt
  SOURCES Contexts.cpp CudaDriver.cpp CudaErrors.cpp Exports.cpp Hopper.cpp Nvtx.cpp
  LINK gantry_cuda_api gantry_gpu_entry_points)

add_subdirectory(sparse)

gantry_add_probe(cuda gantryCudaDescribe)
