gantry_add_engine_layer(USES engine/lowering
  SOURCES
    Arithmetic.cpp
    Complex.cpp
    ControlFlow.cpp
    Emitter.cpp
    Floats.cpp
    Library.cpp
    MemRefs.cpp
    Stages.cpp
    VectorMemory.cpp
    Vectors.cpp)
