# A user's project, in C alone.
cmake_minimum_required(VERSION 3.25)
project(Embedder C)

find_package(Gantry 0.1 REQUIRED COMPONENTS async_runtime async_static)

enable_testing()
add_subdirectory(../../capi capi)
