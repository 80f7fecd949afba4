gantry_add_layer(USES runtime/support/process
  SOURCES
    File.cpp
    Finding.cpp
    FindingsFile.cpp
    Json.cpp
    Trace.cpp)
