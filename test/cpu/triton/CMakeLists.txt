# Triton has a Python environment of its own, which scripts/setup makes.
set(python ${PROJECT_SOURCE_DIR}/build/deps/triton/bin/python)
set(settings TRITON_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache TRITON_DEFAULT_FP_FUSION=1)
gantry_add_python_test(triton TESTS test_kernels PYTHON ${python} ENVIRONMENT ${settings})
gantry_add_python_test(triton-checked TESTS test_kernels PYTHON ${python}
                       ENVIRONMENT ${settings} GANTRY_CHECK=1)
# Neither tracing nor the lack of optimisation may change a result.
gantry_add_python_test(triton-profiled TESTS test_kernels PYTHON ${python}
                       ENVIRONMENT ${settings} GANTRY_PROFILE=/dev/null)
gantry_add_python_test(triton-debuggable TESTS test_kernels PYTHON ${python}
                       ENVIRONMENT ${settings} GANTRY_DEBUG=1)
gantry_only_in_full(triton-profiled)
gantry_only_in_full(triton-debuggable)
gantry_add_python_test(triton-enable TESTS test_enable PYTHON ${python}
                       ENVIRONMENT ${settings} GANTRY_DEVICE=cpu)

# The oldest Triton that is supported, beside PyTorch. scripts/setup needs micromamba to make it.
set(oldest ${PROJECT_SOURCE_DIR}/build/deps/triton-oldest/bin/python)
if(EXISTS ${oldest})
  gantry_add_python_test(triton-enable-oldest TESTS test_enable PYTHON ${oldest}
                         ENVIRONMENT ${settings} GANTRY_DEVICE=cpu)
  gantry_only_in_full(triton-enable-oldest)
endif()
