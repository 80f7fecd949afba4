target_sources(gantry_archive PRIVATE
  Allocator.cpp
  HostRegistry.cpp
  LaunchLimits.cpp
  Module.cpp
  ModuleCache.cpp
  Runtime.cpp
  Streams.cpp
  TransferLog.cpp
  WorkTracker.cpp)

# These call the vendor's openDriver. In the archive, they would break the link
# of a program that names the archive before a wrapper.
add_library(gantry_gpu_entry_points OBJECT EntryPoints.cpp Lifecycle.cpp)
target_link_libraries(gantry_gpu_entry_points PRIVATE Gantry::archive)
