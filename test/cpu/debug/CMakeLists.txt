gantry_add_python_test(gdb TESTS test_gdb ENVIRONMENT GANTRY_DEVICE=cpu)
