# The one object that every library has, so that none is without a source file.
add_library(gantry_process OBJECT Process.cpp)
target_include_directories(gantry_process PRIVATE ../include)

target_sources(gantry_archive PRIVATE
  AddressSpace.cpp
  Cpus.cpp
  CrashGuard.cpp
  Error.cpp
  Futex.cpp
  KernelFile.cpp
  Output.cpp
  Library.cpp
  Mapping.cpp
  Pages.cpp
  Settings.cpp
  SystemThreads.cpp
  VectorSort.cpp
  ZeroedMemory.cpp
  $<TARGET_OBJECTS:gantry_process>)
