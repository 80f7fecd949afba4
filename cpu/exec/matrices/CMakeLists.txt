gantry_add_fiber_layer(USES cpu/exec/library cpu/exec/tma
  SOURCES
    Amdgpu.cpp
    Ptx.cpp
    Squares.cpp
    TensorCore.cpp
    VectorLoops.cpp
    Warpgroup.cpp)
# It includes itself once for each instruction set.
set_source_files_properties(VectorLoops.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
