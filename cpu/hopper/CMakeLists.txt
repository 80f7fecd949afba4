target_sources(gantry_cpu_fibers PRIVATE
  Calls.cpp
  Copies.cpp
  Mbarriers.cpp
  Warpgroup.cpp)
