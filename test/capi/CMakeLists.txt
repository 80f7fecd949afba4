# Tests in C. They use only what an installed Gantry has, and test/install builds
# them against one too.

# gantry_add_c_test(<source> [NAME <name>] SHARED <library>... STATIC <component>...
#                   [ENVIRONMENT <NAME=value>...])
#
# capi-<name>-shared and capi-<name>-static, each linked to just these. They are
# left out if the build lacks one.
function(gantry_add_c_test source)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" NAME "SHARED;STATIC;ENVIRONMENT")
  list(TRANSFORM arg_SHARED PREPEND Gantry:: OUTPUT_VARIABLE shared)
  list(TRANSFORM arg_STATIC REPLACE ".+" "Gantry::\\0_static" OUTPUT_VARIABLE static)
  foreach(library IN LISTS shared)
    if(NOT TARGET ${library})
      return()
    endif()
  endforeach()
  if(NOT arg_NAME)
    string(TOLOWER ${source} arg_NAME)
  endif()
  foreach(kind IN ITEMS shared static)
    set(name capi-${arg_NAME}-${kind})
    add_executable(${name} ${source}.c)
    target_compile_options(${name} PRIVATE -O0)
    target_link_libraries(${name} PRIVATE ${${kind}})
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES LABELS capi ENVIRONMENT "${arg_ENVIRONMENT}")
    add_dependencies(capi-tests ${name})
  endforeach()
endfunction()

add_custom_target(capi-tests)

gantry_add_c_test(Utils SHARED runner_utils c_runner_utils float16_utils STATIC utils)
gantry_add_c_test(Sparse SHARED c_runner_utils STATIC sparse)
gantry_add_c_test(ApFloat SHARED apfloat_wrappers STATIC apfloat)
gantry_add_c_test(Async SHARED async_runtime STATIC async)
gantry_add_c_test(Workers SHARED async_runtime c_runner_utils STATIC async utils
                  ENVIRONMENT GANTRY_THREADS=4)
foreach(vendor IN ITEMS cuda rocm)
  gantry_add_c_test(NoDevice NAME ${vendor} SHARED ${vendor}_runtime STATIC ${vendor}
    ENVIRONMENT GANTRY_DEVICE=gpu CUDA_VISIBLE_DEVICES=-1 HIP_VISIBLE_DEVICES=-1)
endforeach()

if(GANTRY_BUILD_CPU_DEVICE AND TARGET Gantry::cuda_runtime)
  gantry_add_c_test(Kernels SHARED cuda_runtime STATIC cuda ENVIRONMENT GANTRY_DEVICE=cpu)
  foreach(setting IN ITEMS GANTRY_CHECK=1 GANTRY_CPU_EXECUTOR=loops)
    add_test(NAME capi-kernels-${setting} COMMAND capi-kernels-shared)
    set_tests_properties(capi-kernels-${setting} PROPERTIES LABELS capi
                         ENVIRONMENT "GANTRY_DEVICE=cpu;${setting}")
  endforeach()
  set_target_properties(capi-kernels-static PROPERTIES
                        BUILD_RPATH $<TARGET_FILE_DIR:Gantry::cuda_runtime>)
endif()

get_property(others GLOBAL PROPERTY GANTRY_LIBRARIES) # Empty in a user's project.
list(FILTER others INCLUDE REGEX "^(mlir_|gantry_cpu)")
if(others AND NOT WIN32)
  add_executable(capi-local Local.c)
  target_link_libraries(capi-local PRIVATE Gantry::headers ${CMAKE_DL_LIBS})
  add_dependencies(capi-tests capi-local ${others})
  list(REMOVE_ITEM others mlir_c_runner_utils)
  list(TRANSFORM others REPLACE ".+" "$<TARGET_FILE:\\0>")
  add_test(NAME capi-local COMMAND capi-local $<TARGET_FILE:mlir_c_runner_utils> ${others})

  add_library(capi-plug-in MODULE PlugIn.c)
  target_link_libraries(capi-plug-in PRIVATE Gantry::async_static)
  set_target_properties(capi-plug-in PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_executable(capi-unload Unload.c)
  target_link_libraries(capi-unload PRIVATE Gantry::core_static)
  add_dependencies(capi-tests capi-unload capi-plug-in)
  add_test(NAME capi-unload COMMAND capi-unload $<TARGET_FILE:capi-plug-in>)
  set_tests_properties(capi-local capi-unload PROPERTIES LABELS capi)
endif()

if(TARGET Gantry::engine)
  add_executable(capi-engine Engine.c)
  target_link_libraries(capi-engine PRIVATE Gantry::engine)
  add_dependencies(capi-tests capi-engine)
  add_test(NAME capi-engine COMMAND capi-engine)
  set_tests_properties(capi-engine PROPERTIES LABELS capi)
endif()
