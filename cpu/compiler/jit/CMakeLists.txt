gantry_add_compiler_layer(USES cpu/compiler/instrument cpu/exec/calls
  SOURCES
    Archive.cpp
    Backend.cpp
    Compile.cpp
    DebugInfo.cpp
    DiskCache.cpp
    FiberAbi.cpp
    Jit.cpp
    LoadedObjects.cpp
    Retarget.cpp
    SharedMemory.cpp
    Sharing.cpp
    SpinPoints.cpp
    Yields.cpp)
