gantry_add_fiber_layer(USES cpu/exec/fibers
  SOURCES
    Requests.cpp
    Tally.cpp
    Tracer.cpp)
