target_sources(gantry_archive PRIVATE File.cpp Json.cpp Trace.cpp)
