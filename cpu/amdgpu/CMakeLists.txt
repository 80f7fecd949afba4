target_sources(gantry_cpu_compiler PRIVATE
  Arguments.cpp
  Arithmetic.cpp
  Buffers.cpp
  Convergence.cpp
  FrontEnd.cpp
  Lanes.cpp
  Matrix.cpp
  Pointers.cpp)
target_sources(gantry_cpu_fibers PRIVATE Hostcall.cpp MatrixProduct.cpp)
