gantry_add_python_test(loops-random TESTS test_random)
gantry_add_python_test(loops-cases TESTS test_cases)
gantry_add_python_test(loops-side-by-side TESTS test_side_by_side)
gantry_add_python_test(loops-side-by-side-checked TESTS test_side_by_side ENVIRONMENT GANTRY_CHECK=1)
