target_sources(gantry_cpu PRIVATE
  Devices.cpp
  Errors.cpp
  Graphs.cpp
  Memory.cpp
  Mirrors.cpp
  Modules.cpp
  Streams.cpp)
target_link_libraries(gantry_cpu PRIVATE Hip::headers)
