target_sources(gantry_archive PRIVATE
  Containers.cpp
  Format.cpp
  Globals.cpp
  Ptx.cpp)
