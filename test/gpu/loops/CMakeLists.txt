add_test(NAME loops-random COMMAND Python3::Interpreter
  ${CMAKE_CURRENT_SOURCE_DIR}/test_random.py ${PROJECT_BINARY_DIR} ${LLVM_TOOLS_BINARY_DIR})
set_tests_properties(loops-random PROPERTIES ENVIRONMENT
  "PYTHONPATH=${PROJECT_SOURCE_DIR}/bench/kernels;PYTHONDONTWRITEBYTECODE=1")
