# Users of an installed Gantry.

add_dependencies(gantry-tests capi-tests gantry-info gantry-inspect gantry-run)
set(python Python3::Interpreter -B)

get_property(lists GLOBAL PROPERTY GANTRY_LIBRARIES)
list(TRANSFORM lists REPLACE ".+" "$<TARGET_PROPERTY:\\0,GANTRY_EXPORTS>")
add_test(NAME install-headers
  COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/check_headers.py
          ${CMAKE_C_COMPILER} ${CMAKE_CXX_COMPILER} ${PROJECT_SOURCE_DIR}/runtime/include
          -- ${lists})
