# find_package(Gantry [COMPONENTS <name>...]), where Gantry::<name> is a target.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/GantryTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/GantryEngine.cmake" OPTIONAL)

foreach(_gantry_name IN LISTS Gantry_FIND_COMPONENTS)
  if(TARGET Gantry::${_gantry_name})
    set(Gantry_${_gantry_name}_FOUND TRUE)
  elseif(Gantry_FIND_REQUIRED_${_gantry_name})
    set(Gantry_FOUND FALSE)
    set(Gantry_NOT_FOUND_MESSAGE "This build of Gantry has no Gantry::${_gantry_name}.")
  endif()
endforeach()
