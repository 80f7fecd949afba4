gantry_add_engine_layer(USES engine/jit runtime/trace
  SOURCES
    Checks.cpp
    Dispatcher.cpp
    Signatures.cpp
    Timer.cpp)

# Each call of a compiled function goes through this file.
set_source_files_properties(Dispatcher.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
