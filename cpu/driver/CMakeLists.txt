target_sources(gantry_cpu PRIVATE
  Calls.cpp
  Driver.cpp
  Memory.cpp
  Modules.cpp
  Streams.cpp)
