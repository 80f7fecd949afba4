gantry_add_python_test(kernel-cache TESTS test_cache)
