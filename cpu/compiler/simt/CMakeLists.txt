gantry_add_compiler_layer(USES cpu/abi runtime/image runtime/trace
  SOURCES
    Builder.cpp
    HostConstants.cpp
    Input.cpp
    Polls.cpp
    Probes.cpp
    Rounding.cpp
    Sites.cpp)
