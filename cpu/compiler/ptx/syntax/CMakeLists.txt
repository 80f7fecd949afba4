gantry_add_layer(USES cpu/abi runtime/image
  SOURCES
    Cubin.cpp
    Declarations.cpp
    Fatbin.cpp
    LineTable.cpp
    Parser.cpp
    Syntax.cpp
    Tokens.cpp)
