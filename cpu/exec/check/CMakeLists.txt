gantry_add_fiber_layer(USES cpu/exec/fibers
  SOURCES
    BufferShadow.cpp
    Buffers.cpp
    Calls.cpp
    Checker.cpp
    Context.cpp
    DevicePages.cpp
    HappensBefore.cpp
    HostAccess.cpp
    Origins.cpp
    PendingResults.cpp
    StreamOrder.cpp
    Transfers.cpp
    WorkgroupLayout.cpp
    WorkgroupShadow.cpp)
