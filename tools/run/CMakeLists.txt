add_library(gantry_run_command STATIC Command.cpp)
target_compile_definitions(gantry_run_command PRIVATE GANTRY_VERSION="${PROJECT_VERSION}")
target_compile_options(gantry_run_command PRIVATE -O0)
target_include_directories(gantry_run_command SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(gantry_run_command PUBLIC gantry_engine)

add_executable(gantry-run Main.c)
target_link_libraries(gantry-run PRIVATE gantry_run_command gantry_shared_mlir)
add_dependencies(gantry-run gantry-libraries)
