# The tests run against a wheel of this build, as they do from the bundle.

if(NOT TARGET gantry-python)
  return()
endif()

set(deps ${PROJECT_SOURCE_DIR}/build/deps)
set(python ${deps}/python/bin/python -B)
set(pack ${python} ${CMAKE_CURRENT_SOURCE_DIR}/bundle/pack.py ${PROJECT_BINARY_DIR})
set(bundle ${PROJECT_BINARY_DIR}/gantry-wheel-bundle)

add_custom_target(wheel-bundle COMMAND ${pack} --archive USES_TERMINAL VERBATIM)
add_dependencies(wheel-bundle gantry-python)
add_dependencies(gantry-tests gantry-python)

add_test(NAME python-wheel COMMAND ${pack})
add_test(NAME python COMMAND ${python} ${bundle}/run.py --device cpu --quick)
add_test(NAME python-full COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/bundle/check_full.py
         ${PROJECT_BINARY_DIR})
set_tests_properties(python-wheel PROPERTIES FIXTURES_SETUP wheel)
set_tests_properties(python python-full PROPERTIES FIXTURES_REQUIRED wheel
                     ENVIRONMENT ROCM_PATH=${GANTRY_ROCM} RESOURCE_LOCK wheel)
set_tests_properties(python-full PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 3600)
