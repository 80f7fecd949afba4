gantry_add_fiber_layer(USES cpu/exec/fibers
  SOURCES
    BufferShadow.cpp
    Buffers.cpp
    Calls.cpp
    Checker.cpp
    Context.cpp
    GlobalShadow.cpp
    HappensBefore.cpp
    Origins.cpp
    StreamOrder.cpp
    Transfers.cpp
    VectorClock.cpp
    Wording.cpp
    WorkgroupLayout.cpp
    WorkgroupShadow.cpp
    checks/AsyncOperands.cpp)
