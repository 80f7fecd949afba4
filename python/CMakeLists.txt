gantry_declare_layer(USES runtime/support/process)

# What the Python package has beside the installed libraries.

if(NOT TARGET gantry_mlir_engine)
  return()
endif()

gantry_add_library(gantry_relay EXPORTS relay/exports.txt
                   SOURCES relay/Checks.cpp relay/Interrupts.cpp relay/Overlaps.cpp relay/Relay.cpp)

# Its gantry-run uses the engine's library, so it needs no LLVM.
add_executable(python-gantry-run ${PROJECT_SOURCE_DIR}/tools/run/Main.c)
target_link_libraries(python-gantry-run PRIVATE gantry_mlir_engine)
set_target_properties(python-gantry-run PROPERTIES OUTPUT_NAME gantry-run
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} INSTALL_RPATH $ORIGIN/../lib)

add_custom_target(gantry-python)
add_dependencies(gantry-python gantry-exec gantry-info gantry-inspect gantry-libraries python-gantry-run)
install(TARGETS gantry-exec gantry-info gantry-inspect gantry_relay python-gantry-run
        RUNTIME DESTINATION bin COMPONENT python EXCLUDE_FROM_ALL
        LIBRARY DESTINATION lib COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${PROJECT_SOURCE_DIR}/tools/lit/lit.cfg.py DESTINATION share/gantry/lit
        COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${PROJECT_SOURCE_DIR}/tools/gdb/gantry.py DESTINATION share/gantry/gdb
        COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples DESTINATION share/gantry
        COMPONENT python EXCLUDE_FROM_ALL)
