gantry_add_test(gpu-unit-test SOURCES CoreTest.cpp ImageTest.cpp LINK gantry_direct
                LABELS asan)
