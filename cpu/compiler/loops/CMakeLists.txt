gantry_add_compiler_layer(USES cpu/compiler/jit
  SOURCES
    Aggregates.cpp
    Arithmetic.cpp
    Compile.cpp
    Control.cpp
    Flow.cpp
    Interleave.cpp
    Memory.cpp
    Prefetch.cpp
    Private.cpp
    ShapeAnalysis.cpp
    SpinLoops.cpp
    Split.cpp
    Thread.cpp
    Values.cpp
    Warp.cpp
    WarpEntry.cpp)
