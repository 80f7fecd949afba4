# linux/ and windows/ implement each header of this folder, a file for each.
gantry_add_layer(USES runtime/support
  SOURCES
    ${GANTRY_PLATFORM}/AddressSpace.cpp
    ${GANTRY_PLATFORM}/ControlGroup.cpp
    ${GANTRY_PLATFORM}/Cpus.cpp
    ${GANTRY_PLATFORM}/Futex.cpp
    ${GANTRY_PLATFORM}/Library.cpp
    ${GANTRY_PLATFORM}/Mapping.cpp
    ${GANTRY_PLATFORM}/System.cpp
    ${GANTRY_PLATFORM}/SystemThreads.cpp)
if(WIN32)
  target_sources(${layer} PRIVATE windows/Mutex.cpp)
else()
  # Only code that is not built for Windows uses these.
  target_sources(${layer} PRIVATE linux/Debugger.cpp linux/KernelFile.cpp)
endif()
