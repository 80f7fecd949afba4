target_sources(gantry_cpu_fibers PRIVATE
  Calls.cpp
  Copies.cpp
  CopyGroups.cpp
  Mbarriers.cpp
  Warpgroup.cpp)
