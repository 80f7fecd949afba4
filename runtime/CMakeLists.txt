add_library(gantry_headers INTERFACE)
add_library(Gantry::headers ALIAS gantry_headers)
set_target_properties(gantry_headers PROPERTIES EXPORT_NAME headers)
target_include_directories(gantry_headers INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)

# The archive that every shared library links privately. Each folder below adds
# its sources. The shared utilities library has the target name
# mlir_runner_utils, so this one is known as Gantry::archive.
add_library(gantry_archive STATIC)
add_library(Gantry::archive ALIAS gantry_archive)
set_target_properties(gantry_archive PROPERTIES OUTPUT_NAME mlir_runner_utils)
target_include_directories(gantry_archive PUBLIC ${PROJECT_SOURCE_DIR} include)
target_link_libraries(gantry_archive PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

add_subdirectory(gpu)
add_subdirectory(image)
add_subdirectory(support)
add_subdirectory(sparse)
add_subdirectory(trace)
add_subdirectory(utils)
