cmake_minimum_required(VERSION 3.25)
project(Gantry VERSION 0.1.0 LANGUAGES C CXX)

set(GANTRY_SANITIZER "" CACHE STRING "Value for -fsanitize=, or empty")
set(GANTRY_SHARED_BUILD "" CACHE PATH "A build folder whose compiler archives to reuse")
option(GANTRY_WERROR "Treat warnings as errors" OFF)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(CTest)
include(GantryFlags)
include(GantryLibrary)
include(GantryPrecompile)

find_package(Threads REQUIRED)
find_package(LLVM 22.1 CONFIG REQUIRED QUIET HINTS /usr/lib/llvm-22)
find_package(CudaHeaders REQUIRED)
find_package(HipHeaders REQUIRED)

add_subdirectory(runtime)
add_subdirectory(async)
add_subdirectory(apfloat)
add_subdirectory(cpu)
add_subdirectory(cuda)
add_subdirectory(rocm)
add_subdirectory(tools)

if(BUILD_TESTING)
  add_subdirectory(test)
  add_subdirectory(bench/async)
  add_subdirectory(bench/gpu)
  add_subdirectory(bench/utils)
endif()

gantry_precompile_standard_headers(${PROJECT_SOURCE_DIR})
