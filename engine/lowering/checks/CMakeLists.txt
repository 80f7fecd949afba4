gantry_add_engine_layer(USES engine/lowering runtime/trace
  SOURCES
    Accesses.cpp
    Annotations.cpp
    Bounds.cpp
    BufferNames.cpp
    Indices.cpp
    Nesting.cpp
    ParameterNames.cpp
    Sizes.cpp)
