add_library(described-wrapper MODULE Inputs/DescribedWrapper.c)
target_compile_options(described-wrapper PRIVATE -O0)
target_link_libraries(described-wrapper PRIVATE Gantry::archive)
set_target_properties(described-wrapper PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/run-test)

gantry_add_engine_lit(gantry-run cycle-plugin described-wrapper gantry-info strict-handles
                      user-library)
