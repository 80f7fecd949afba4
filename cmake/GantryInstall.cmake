# The installed tree. It is laid out as the build folder is, because its parts find
# each other by relative paths. The components are runtime, tools, engine and
# development.

# gantry_install_pkg_config(<name> <description> <Requires> <Libs>)
function(gantry_install_pkg_config name description requires libs)
  set(file ${PROJECT_BINARY_DIR}/lib/pkgconfig/${name}.pc)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/gantry.pc.in ${file} @ONLY)
  install(FILES ${file} DESTINATION lib/pkgconfig COMPONENT development)
endfunction()

get_property(libraries GLOBAL PROPERTY GANTRY_LIBRARIES)
foreach(library IN LISTS libraries)
  set_target_properties(${library} PROPERTIES INSTALL_RPATH $ORIGIN)
  set(component runtime)
  set(export "")
  if(library MATCHES "^mlir_(.*)")
    set(name ${CMAKE_MATCH_1})
    set(export EXPORT Gantry)
    add_library(Gantry::${name} ALIAS ${library})
    set_target_properties(${library} PROPERTIES EXPORT_NAME ${name})
    target_link_libraries(${library} INTERFACE gantry_headers)
    string(REPLACE _ - dashed ${name})
    gantry_install_pkg_config(gantry-${dashed} "Gantry's lib${library}" "" -l${library})
  elseif(library STREQUAL gantry_relay)
    continue() # It is the Python package's.
  elseif(library STREQUAL gantry_libcuda)
    install(TARGETS ${library} DESTINATION lib/gantry-cuda COMPONENT runtime)
    continue()
  elseif(library STREQUAL gantry_mlir_engine)
    set(component engine)
    set(export EXPORT GantryEngine)
  endif()
  install(TARGETS ${library} ${export}
          LIBRARY DESTINATION lib COMPONENT ${component}
          RUNTIME DESTINATION bin COMPONENT ${component}
          ARCHIVE DESTINATION lib COMPONENT development)
endforeach()

list(TRANSFORM GANTRY_VENDORS REPLACE ".+" "libexec/\\0-probe" OUTPUT_VARIABLE probes)
foreach(tool IN ITEMS bin/gantry-exec bin/gantry-info bin/gantry-inspect bin/gantry-run ${probes})
  cmake_path(GET tool FILENAME target)
  cmake_path(GET tool PARENT_PATH folder)
  if(TARGET ${target})
    # The link path is where the shared MLIR is.
    set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN/../lib
                          INSTALL_RPATH_USE_LINK_PATH ${GANTRY_PLUGINS})
    install(TARGETS ${target} DESTINATION ${folder} COMPONENT tools)
  endif()
endforeach()
if(TARGET gantry-run)
  install(DIRECTORY examples DESTINATION share/gantry COMPONENT tools)
endif()
if(GANTRY_BUILD_TOOLS AND TARGET gantry_cpu)
  configure_file(tools/lit/lit.cfg.py share/gantry/lit/lit.cfg.py COPYONLY)
  install(FILES tools/lit/lit.cfg.py DESTINATION share/gantry/lit COMPONENT tools)
  configure_file(tools/gdb/gantry.py share/gantry/gdb/gantry.py COPYONLY)
  install(FILES tools/gdb/gantry.py DESTINATION share/gantry/gdb COMPONENT tools)
endif()
install(DIRECTORY docs DESTINATION share/gantry COMPONENT development)
install(FILES CHANGELOG.md CONTRIBUTING.md LICENSE README.md DESTINATION share/gantry
        COMPONENT development)

install(DIRECTORY runtime/include/gantry DESTINATION include COMPONENT development)
if(TARGET gantry_engine)
  install(DIRECTORY engine/include/gantry DESTINATION include COMPONENT development)
endif()
install(TARGETS gantry_headers EXPORT Gantry)
install(TARGETS gantry_archive DESTINATION lib COMPONENT development)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(GantryConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT Gantry NAMESPACE Gantry:: FILE GantryTargets.cmake
        DESTINATION lib/cmake/Gantry COMPONENT development)
if(TARGET gantry_mlir_engine)
  add_library(Gantry::engine ALIAS gantry_mlir_engine)
  set_target_properties(gantry_mlir_engine PROPERTIES EXPORT_NAME engine)
  # In a file of its own, since CMake rejects a target whose library is not installed.
  install(EXPORT GantryEngine NAMESPACE Gantry:: FILE GantryEngine.cmake
          DESTINATION lib/cmake/Gantry COMPONENT engine)
  gantry_install_pkg_config(gantry-engine "Gantry's engine, with its own MLIR" ""
                            -lgantry_mlir_engine)
endif()
install(FILES cmake/GantryConfig.cmake ${PROJECT_BINARY_DIR}/GantryConfigVersion.cmake
        DESTINATION lib/cmake/Gantry COMPONENT development)
