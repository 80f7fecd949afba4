gantry_add_python_test(libcuda TESTS test_exec test_driver ARGUMENTS ${CMAKE_C_COMPILER})
gantry_add_python_test(libcuda-clients TESTS test_clients
  ENVIRONMENT TRITON_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache TRITON_DEFAULT_FP_FUSION=1)
gantry_only_in_full(libcuda-clients)
