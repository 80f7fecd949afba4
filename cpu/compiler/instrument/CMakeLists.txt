gantry_add_compiler_layer(USES cpu/compiler/simt cpu/exec/check
  SOURCES
    ButterflySums.cpp
    Emitter.cpp
    Instrument.cpp
    MemoryOrder.cpp
    PrivateArrays.cpp
    Products.cpp
    ShadowPropagation.cpp
    Waits.cpp)
