gantry_add_fiber_layer(USES cpu/exec/fibers
  SOURCES
    Copies.cpp
    CopyGroups.cpp
    Mbarriers.cpp
    Reductions.cpp)
