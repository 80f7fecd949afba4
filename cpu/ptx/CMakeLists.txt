target_sources(gantry_cpu PRIVATE
  Declarations.cpp
  Fatbin.cpp
  Parser.cpp
  Syntax.cpp
  Tokens.cpp)

target_sources(gantry_cpu_fibers PRIVATE
  HostFunctions.cpp
  MatrixProduct.cpp)

target_sources(gantry_cpu_compiler PRIVATE
  Body.cpp
  FrontEnd.cpp
  Inline.cpp
  Operation.cpp
  Pointers.cpp
  Rounding.cpp
  SystemCalls.cpp
  instructions/Addresses.cpp
  instructions/Bits.cpp
  instructions/Comparison.cpp
  instructions/Control.cpp
  instructions/Conversion.cpp
  instructions/Float.cpp
  instructions/Hopper.cpp
  instructions/Integer.cpp
  instructions/Matrix.cpp
  instructions/Memory.cpp
  instructions/Warp.cpp
  instructions/Warpgroup.cpp)
