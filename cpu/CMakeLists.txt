# libgantry_cpu.so, with a private static copy of LLVM. A shared libLLVM breaks
# in a host that exports another version's symbols.

set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED COMPONENTS context)
llvm_map_components_to_libnames(llvm_archives bitreader nativecodegen orcjit passes)

add_library(gantry_cpu_compiler OBJECT
  compile/Backend.cpp
  compile/FiberAbi.cpp
  compile/Jit.cpp
  compile/Program.cpp
  compile/Retarget.cpp
  compile/SharedMemory.cpp
  compile/SpinPoints.cpp
  nvvm/FrontEnd.cpp
  nvvm/Intrinsics.cpp
  nvvm/Libdevice.cpp
  simt/Builder.cpp)
target_include_directories(gantry_cpu_compiler SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(gantry_cpu_compiler PRIVATE Gantry::archive)
# This only directs LLVM, whose own code is optimised and has no sanitizer. Less
# optimisation and no debug information cut the time that it takes to build.
target_compile_options(gantry_cpu_compiler PRIVATE -O1 -g0 -fno-sanitize=all)

add_library(gantry_cpu_fibers OBJECT
  fibers/Operations.cpp
  fibers/Printf.cpp
  fibers/Rendezvous.cpp
  fibers/Scheduler.cpp)
target_link_libraries(gantry_cpu_fibers PRIVATE Gantry::archive Boost::headers)
# The sanitizers cannot follow a switch of stacks.
target_compile_options(gantry_cpu_fibers PRIVATE -fno-sanitize=all)

gantry_add_library(gantry_cpu
  EXPORTS exports.txt
  SOURCES
    cuda/Contexts.cpp
    cuda/Errors.cpp
    cuda/Exports.cpp
    cuda/Functions.cpp
    cuda/Memory.cpp
    cuda/Modules.cpp
    cuda/Streams.cpp
    device/Machine.cpp
    device/Memory.cpp
    device/Queues.cpp
    device/ThreadPool.cpp
  LINK gantry_cpu_compiler gantry_cpu_fibers Boost::context Cuda::headers
       ${llvm_archives})
