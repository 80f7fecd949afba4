target_sources(gantry_cpu_compiler PRIVATE
  Backend.cpp
  FiberAbi.cpp
  Jit.cpp
  Program.cpp
  Retarget.cpp
  SharedMemory.cpp
  SpinPoints.cpp)
