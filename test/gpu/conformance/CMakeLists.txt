gantry_add_test(conformance-test SOURCES ConformanceTest.cpp LINK gantry_direct)

add_executable(hardware-questions DriverQuestions.cpp Questions.cpp SparseQuestions.cpp)
target_link_libraries(hardware-questions PRIVATE gantry_direct)
add_dependencies(gantry-tests hardware-questions)
