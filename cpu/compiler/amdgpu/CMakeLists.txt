gantry_add_compiler_layer(USES cpu/compiler/simt
  SOURCES
    Arguments.cpp
    Arithmetic.cpp
    Buffers.cpp
    Convergence.cpp
    FrontEnd.cpp
    Lanes.cpp
    Matrix.cpp
    Mode.cpp
    Pointers.cpp)
