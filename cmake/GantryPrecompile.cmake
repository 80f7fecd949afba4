# Precompiled headers. Parsing the C++ library and GoogleTest is a third to three
# quarters of the time that a file takes to compile or to lint. They can hide a
# missing #include, so the debug preset turns them off.

set(GANTRY_STANDARD_HEADERS algorithm array atomic charconv chrono condition_variable deque
    functional map memory mutex optional span string thread unordered_map vector)
list(TRANSFORM GANTRY_STANDARD_HEADERS REPLACE ".+" "<\\0>")

# gantry_precompile_standard_headers(<folder>)
#
# For each target in and below the folder that has no precompiled header yet, and
# has enough C++ sources, and no others, to gain by one.
function(gantry_precompile_standard_headers folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(own ${target} PRECOMPILE_HEADERS)
    get_target_property(reused ${target} PRECOMPILE_HEADERS_REUSE_FROM)
    get_target_property(sources ${target} SOURCES)
    set(in_c ${sources})
    list(FILTER in_c INCLUDE REGEX "\\.c$")
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    list(LENGTH sources count)
    if(count GREATER_EQUAL 4 AND NOT in_c AND NOT own AND NOT reused)
      target_precompile_headers(${target} PRIVATE ${GANTRY_STANDARD_HEADERS})
    endif()
  endforeach()
  get_directory_property(below DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(each IN LISTS below)
    gantry_precompile_standard_headers(${each})
  endforeach()
endfunction()
