# Settings are read once, so each configuration is a run of its own.
gantry_add_test(async-test
  SOURCES AbiTest.cpp BlockingTest.cpp GraphTest.cpp PartsTest.cpp
  LINK mlir_async_runtime LABELS asan tsan ENVIRONMENT GANTRY_THREADS=2)

function(add_async_run name filter)
  add_test(NAME ${name} COMMAND async-test --gtest_brief=1 --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES LABELS "asan;tsan" ENVIRONMENT "${ARGN}"
                       FAIL_REGULAR_EXPRESSION "gantry: ")
endfunction()
add_async_run(async-1-worker Abi.*:Blocking.*:Graph.* GANTRY_THREADS=1)
add_async_run(async-16-workers Abi.*:Graph.* GANTRY_THREADS=16)
add_async_run(async-checked Graph.* GANTRY_THREADS=2 GANTRY_CHECK=1)
if(GANTRY_SANITIZER)
  gantry_only_in_full(async-1-worker async-checked)
endif()

# ThreadSanitizer supports neither threads after a fork nor a silent process.
gantry_add_test(async-process-test SOURCES CheckTest.cpp ProcessTest.cpp
                LINK mlir_async_runtime LABELS asan)
if(GANTRY_SANITIZER)
  gantry_only_in_full(async-process-test)
endif()

gantry_add_lit(async-lit)
