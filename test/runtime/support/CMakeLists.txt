gantry_add_test(support-test
  SOURCES CrashGuardTest.cpp ErrorTest.cpp OutputTest.cpp SettingsTest.cpp LABELS asan)
