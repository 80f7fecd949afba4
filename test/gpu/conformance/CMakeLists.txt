gantry_add_test(conformance-test SOURCES ConformanceTest.cpp LINK gantry_direct)
gantry_add_test(hip-conformance-test SOURCES HipConformanceTest.cpp LINK gantry_direct_hip
                ENVIRONMENT GANTRY_CPU_DEVICES=2)

add_executable(hardware-questions DriverQuestions.cpp Questions.cpp SparseQuestions.cpp)
target_link_libraries(hardware-questions PRIVATE gantry_direct)
add_executable(hip-hardware-questions HipQuestions.cpp Questions.cpp)
target_link_libraries(hip-hardware-questions PRIVATE gantry_direct_hip)
add_dependencies(gantry-tests hardware-questions hip-hardware-questions)
