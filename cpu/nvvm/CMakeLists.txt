target_sources(gantry_cpu_compiler PRIVATE
  FrontEnd.cpp
  Intrinsics.cpp
  Libdevice.cpp)
