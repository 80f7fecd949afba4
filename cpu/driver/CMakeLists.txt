target_sources(gantry_cpu PRIVATE
  Calls.cpp
  Captures.cpp
  Driver.cpp
  Graph.cpp
  Holds.cpp
  Memory.cpp
  Modules.cpp
  Streams.cpp)
