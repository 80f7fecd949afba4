add_subdirectory(syntax)

gantry_add_compiler_layer(USES cpu/compiler/ptx/syntax cpu/compiler/simt
  SOURCES
    Availability.cpp
    Body.cpp
    FrontEnd.cpp
    Inline.cpp
    Operation.cpp
    Pointers.cpp
    Probes.cpp
    ReservedMemory.cpp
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
    instructions/TensorMaps.cpp
    instructions/Video.cpp
    instructions/Warp.cpp
    instructions/Warpgroup.cpp)
