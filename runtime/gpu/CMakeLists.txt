target_sources(gantry_archive PRIVATE
  Allocator.cpp
  EntryPoints.cpp
  HostRegistry.cpp
  LaunchLimits.cpp
  Lifecycle.cpp
  Module.cpp
  ModuleCache.cpp
  Runtime.cpp
  Streams.cpp
  TransferLog.cpp
  WorkTracker.cpp)
