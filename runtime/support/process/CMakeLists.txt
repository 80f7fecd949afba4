gantry_add_layer(USES runtime/support/os
  SOURCES
    Control.cpp
    Counters.cpp
    ErrorPolicy.cpp
    Output.cpp
    Ranks.cpp
    Settings.cpp
    ThreadExitHook.cpp
    UnknownSettings.cpp
    WorkerCount.cpp)
if(NOT WIN32) # Only code that is not built for Windows uses it.
  target_sources(${layer} PRIVATE linux/CrashGuard.cpp linux/ProtectionFault.cpp)
endif()

# The one object that every library has, so that none is without a source file.
add_library(gantry_process OBJECT ${GANTRY_PLATFORM}/Process.cpp)
target_link_libraries(gantry_process PRIVATE gantry_includes)
