gantry_add_fiber_layer(USES cpu/abi
  SOURCES
    BufferNames.cpp
    Faults.cpp
    Interrupts.cpp
    Printf.cpp)
