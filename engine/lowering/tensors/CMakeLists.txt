gantry_add_engine_layer(USES engine/lowering/checks
  SOURCES
    Boundaries.cpp
    BufferFlow.cpp
    Bufferize.cpp
    Decompose.cpp
    Grid.cpp
    Marks.cpp
    Outline.cpp
    Ownership.cpp
    Placement.cpp
    RefCounts.cpp
    Sparse.cpp
    SparseRepairs.cpp
    Stages.cpp
    Tosa.cpp)
