target_sources(gantry_cpu_compiler PRIVATE
  Arithmetic.cpp
  Compile.cpp
  Control.cpp
  Flow.cpp
  Interleave.cpp
  Memory.cpp
  Private.cpp
  Shapes.cpp
  Split.cpp
  Thread.cpp
  Values.cpp
  Waiting.cpp
  Warp.cpp)
target_sources(gantry_cpu PRIVATE Runner.cpp Variants.cpp)
