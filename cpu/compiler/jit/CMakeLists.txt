gantry_add_compiler_layer(USES cpu/compiler/instrument cpu/exec/calls
  SOURCES
    Backend.cpp
    Compile.cpp
    FiberAbi.cpp
    Jit.cpp
    Retarget.cpp
    SharedMemory.cpp
    Sharing.cpp
    SpinPoints.cpp
    Yields.cpp)
