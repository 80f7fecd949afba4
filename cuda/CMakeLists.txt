add_subdirectory(api)

include(GantryDriverFunctions)
set(GANTRY_DRIVER_LISTS ${CMAKE_CURRENT_BINARY_DIR}/driver)
set(GANTRY_DRIVER_LISTS ${GANTRY_DRIVER_LISTS} PARENT_SCOPE)
gantry_list_driver_functions(${GANTRY_DRIVER_LISTS})
if(NOT WIN32)
  add_subdirectory(forwarding)
  set(forwarded cuda/forwarding)
  set(forwarding EXPORTS ${GANTRY_DRIVER_LISTS}/driver-exports.txt SOURCES Forwarded.cpp
                 LINK gantry_cuda_forwarding)
endif()

gantry_declare_layer(USES cuda/api ${forwarded} runtime/gpu/abi)
gantry_add_library(mlir_cuda_runtime
  EXPORTS exports.txt
  SOURCES Contexts.cpp CudaDriver.cpp CudaErrors.cpp Exports.cpp GroupedLaunch.cpp Nvtx.cpp
  LINK gantry_cuda_api gantry_gpu_entry_points ${forwarding})

if(GANTRY_BUILD_CPU_DEVICE)
  add_subdirectory(libcuda)
endif()
add_subdirectory(sparse)
add_subdirectory(tensor_maps)

gantry_add_probe(cuda gantryCudaDescribe)
