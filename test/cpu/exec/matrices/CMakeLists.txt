gantry_add_test(tensor-core-test
  SOURCES VersionsTest.cpp
          $<FILTER:$<TARGET_OBJECTS:gantry_cpu_exec_matrices>,INCLUDE,VectorLoops>)
