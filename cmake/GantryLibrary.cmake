# How a shared library is sealed.

add_custom_target(gantry-libraries)
find_program(GANTRY_GNU_LD NAMES ld.bfd ld)

# gdb finds JIT-compiled code through two symbols, which stripping must keep.
if(CMAKE_STRIP AND NOT WIN32)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/strip CONTENT [[
#!/bin/sh
exec "@CMAKE_STRIP@" --strip-all -K __jit_debug_descriptor -K __jit_debug_register_code "$@"
]] @ONLY)
  file(CHMOD ${PROJECT_BINARY_DIR}/strip PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
       WORLD_READ WORLD_EXECUTE)
  set(CMAKE_STRIP ${PROJECT_BINARY_DIR}/strip)
endif()

function(gantry_seal_elf name symbols)
  # EXTERN pulls the names out of the archive. VERSION hides all else, which
  # hidden visibility and --exclude-libs do not: they leave weak template code.
  list(JOIN symbols " " externs)
  list(JOIN symbols "; " globals)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${name}.ld)
  file(CONFIGURE OUTPUT ${script} CONTENT
       "EXTERN(${externs})\nVERSION { { global: ${globals}; local: *; }; }\n")

  # nodelete: threads and exit handlers outlive a dlclose. RPATH, not RUNPATH:
  # LD_LIBRARY_PATH must not swap a sibling for LLVM's library of the same name.
  target_link_options(${name} PRIVATE ${script} LINKER:--no-undefined-version
                      LINKER:-z,nodelete LINKER:--disable-new-dtags)
  if(NOT GANTRY_SANITIZER) # A sanitizer's run-time is in the executable.
    target_link_options(${name} PRIVATE LINKER:-z,defs)
  endif()
  set_target_properties(${name} PROPERTIES LINK_DEPENDS ${script})
endfunction()

# The file has the name that MLIR's own has when built with Microsoft's compiler.
function(gantry_seal_dll name symbols)
  list(JOIN symbols "\n" lines)
  file(CONFIGURE OUTPUT ${name}.def CONTENT "EXPORTS\n${lines}\n")
  target_sources(${name} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.def)
  set_target_properties(${name} PROPERTIES PREFIX "")
endfunction()

# gantry_add_library(<name> EXPORTS <list>... [SOURCES <file>...] [LINK <lib>...])
#
# Builds lib<name>.so or <name>.dll with its own copy of libmlir_runner_utils.a.
# It exports the names in <list>, one to a line, those of runtime/support/process/exports.txt,
# and nothing else. A listed name may be defined in SOURCES or in the archive; one
# defined in neither fails the link.
function(gantry_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "EXPORTS;SOURCES;LINK")
  add_library(${name} SHARED ${arg_SOURCES} $<TARGET_OBJECTS:gantry_process>)
  target_link_libraries(${name} PRIVATE Gantry::archive ${arg_LINK})

  set(symbols "")
  foreach(listing IN LISTS arg_EXPORTS ITEMS ${PROJECT_SOURCE_DIR}/runtime/support/process/exports.txt)
    cmake_path(ABSOLUTE_PATH listing)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${listing})
    file(STRINGS ${listing} listed REGEX "^[^#]")
    list(APPEND symbols ${listed})
  endforeach()
  list(REMOVE_DUPLICATES symbols)
  list(JOIN symbols "\n" lines)
  set(exports ${CMAKE_CURRENT_BINARY_DIR}/${name}.exports)
  file(CONFIGURE OUTPUT ${exports} CONTENT "${lines}\n")
  set_target_properties(${name} PROPERTIES GANTRY_EXPORTS ${exports})
  if(WIN32)
    gantry_seal_dll(${name} "${symbols}")
  else()
    gantry_seal_elf(${name} "${symbols}")
  endif()
  set_property(GLOBAL APPEND PROPERTY GANTRY_LIBRARIES ${name})
  add_dependencies(gantry-libraries ${name})
endfunction()

# gantry_share_between_builds(<archive target> <variable>)
#
# For an archive that is slow to compile, and that a build may not need its own copy of. Sets
# <variable> to what to link: the target, or, if GANTRY_SHARED_BUILD names
# another configured build folder, that folder's copy, brought up to date first.
function(gantry_share_between_builds target variable)
  if(NOT GANTRY_SHARED_BUILD)
    set(${variable} ${target} PARENT_SCOPE)
    return()
  endif()
  set(archive ${GANTRY_SHARED_BUILD}/lib/lib${target}.a)
  add_custom_target(${target}-update BYPRODUCTS ${archive}
    COMMAND ${CMAKE_COMMAND} --build ${GANTRY_SHARED_BUILD} --target ${target})
  add_library(Shared::${target} STATIC IMPORTED GLOBAL)
  set_target_properties(Shared::${target} PROPERTIES IMPORTED_LOCATION ${archive})
  target_link_libraries(Shared::${target} INTERFACE Gantry::archive)
  add_dependencies(Shared::${target} ${target}-update)
  set(${variable} Shared::${target} PARENT_SCOPE)
endfunction()
