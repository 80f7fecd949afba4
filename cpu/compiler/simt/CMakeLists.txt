gantry_add_compiler_layer(USES cpu/abi runtime/image
  SOURCES
    Builder.cpp
    HostConstants.cpp
    Input.cpp
    Polls.cpp
    Rounding.cpp
    Sites.cpp)
