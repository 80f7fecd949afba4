# The engine, as an archive that names no MLIR library: whoever links it chooses
# between the shared MLIR and a private static one.

# The table of what each library exports, from the lists that seal them.
get_property(libraries GLOBAL PROPERTY GANTRY_LIBRARIES)
list(FILTER libraries INCLUDE REGEX "^mlir_")
set(rows "")
foreach(library IN LISTS libraries)
  get_target_property(exports ${library} GANTRY_EXPORTS)
  file(STRINGS ${exports} symbols REGEX "^[^#]")
  list(TRANSFORM symbols REPLACE ".+" "{\"\\0\", \"${library}\"},\n")
  string(APPEND rows ${symbols})
endforeach()
file(CONFIGURE OUTPUT Exports.inc CONTENT "${rows}")

add_library(gantry_engine STATIC
  AllReduce.cpp
  Api.cpp
  Backend.cpp
  Device.cpp
  ExpansionPasses.cpp
  Exports.cpp
  Glue.cpp
  GpuPasses.cpp
  Libraries.cpp
  Linker.cpp
  Module.cpp
  Options.cpp
  Pipeline.cpp
  Program.cpp
  Survey.cpp
  Timer.cpp)
target_include_directories(gantry_engine PUBLIC include PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(gantry_engine SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(gantry_engine PUBLIC Gantry::archive)
# This only directs MLIR and LLVM, whose own code is optimised.
target_compile_options(gantry_engine PRIVATE -O0 -g0)

# The engine on the shared MLIR, which is the one that plugins are built against.
find_library(GANTRY_SHARED_MLIR MLIR HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
add_library(gantry_shared_mlir INTERFACE)
target_include_directories(gantry_shared_mlir SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(gantry_shared_mlir INTERFACE ${GANTRY_SHARED_MLIR} LLVM)
