target_sources(gantry_cpu PRIVATE
  Contexts.cpp
  Errors.cpp
  Exports.cpp
  Functions.cpp
  Graphs.cpp
  Memory.cpp
  Modules.cpp
  Streams.cpp
  TensorMaps.cpp)
target_link_libraries(gantry_cpu PRIVATE Cuda::headers)
