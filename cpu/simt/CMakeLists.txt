target_sources(gantry_cpu_compiler PRIVATE
  Builder.cpp
  Input.cpp)
