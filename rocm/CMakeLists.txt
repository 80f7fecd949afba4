# The table of HIP functions, which tests also use.
add_library(gantry_hip_api OBJECT HipApi.cpp Topology.cpp)
target_link_libraries(gantry_hip_api PUBLIC Gantry::archive Hip::headers)

gantry_add_library(mlir_rocm_runtime
  EXPORTS exports.txt
  SOURCES Exports.cpp HipDriver.cpp HipErrors.cpp
  LINK gantry_hip_api gantry_gpu_entry_points)

gantry_add_probe(rocm gantryRocmDescribe)
