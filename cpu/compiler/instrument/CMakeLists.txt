gantry_add_compiler_layer(USES cpu/compiler/simt cpu/exec/check cpu/exec/profile
  SOURCES
    Accumulators.cpp
    ButterflySums.cpp
    Emitter.cpp
    Instrument.cpp
    MemoryOrder.cpp
    PrivateArrays.cpp
    ShadowPropagation.cpp
    Tracing.cpp
    Waits.cpp)
