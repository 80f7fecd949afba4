# These tests use an installed Gantry, as a user would.

add_dependencies(gantry-tests capi-tests gantry-info gantry-inspect gantry-run)

get_property(lists GLOBAL PROPERTY GANTRY_LIBRARIES)
# Only the Python package calls the first, and NVIDIA's header declares the second.
list(REMOVE_ITEM lists gantry_relay gantry_libcuda)
list(TRANSFORM lists REPLACE ".+" "$<TARGET_PROPERTY:\\0,GANTRY_EXPORTS>")
gantry_add_python_test(install-headers TESTS test_headers
                       ARGUMENTS ${CMAKE_C_COMPILER} ${CMAKE_CXX_COMPILER} ${lists})

# These two build projects of their own.
gantry_add_python_test(install-tree TESTS test_install PARALLEL)
gantry_add_python_test(install-packages TESTS test_packages PARALLEL)
set_tests_properties(install-tree install-packages PROPERTIES RESOURCE_LOCK build-folder)
set_tests_properties(install-packages PROPERTIES TIMEOUT 1800)

gantry_add_python_test(install-setup TESTS test_setup)
gantry_add_python_test(install-portable TESTS test_portable PARALLEL)
set_tests_properties(install-portable PROPERTIES TIMEOUT 1800)
