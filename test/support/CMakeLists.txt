gantry_add_test(support-test SOURCES ErrorTest.cpp SettingsTest.cpp LABELS asan)
