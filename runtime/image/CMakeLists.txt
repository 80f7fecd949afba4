target_sources(gantry_archive PRIVATE
  Containers.cpp
  DynamicShared.cpp
  Format.cpp
  Globals.cpp
  Ptx.cpp)
