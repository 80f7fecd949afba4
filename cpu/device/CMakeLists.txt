gantry_add_layer(USES cpu/compiler/loops cpu/exec/check cpu/exec/loops cpu/profile
  SOURCES
    DeviceSet.cpp
    ElementNames.cpp
    ExecutorChoice.cpp
    Exit.cpp
    Findings.cpp
    Loader.cpp
    Memory.cpp
    ProfiledLaunch.cpp
    Queues.cpp
    Stalls.cpp
    ThreadPool.cpp)
