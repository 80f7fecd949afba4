# MLIR identifies traits by their names, which GCC and clang spell differently.
file(STRINGS ${LLVM_LIBRARY_DIR}/libMLIRIR.a clang_built_mlir LIMIT_COUNT 1
     REGEX "IsTerminator<Empty>")
set(first_header "")
if(clang_built_mlir AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(first_header ${CMAKE_CURRENT_SOURCE_DIR}/TraitIds.h)
elseif(NOT clang_built_mlir AND NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  message(FATAL_ERROR "The MLIR in ${LLVM_LIBRARY_DIR} was not built with clang, so an engine "
                      "built with clang would not recognise its traits. Build Gantry with GCC.")
endif()

# The dialects' headers take far longer to parse than a pass that uses them. What uses
# them only directs MLIR and LLVM, whose own code is optimised, so a release build takes
# the level that compiles in least time.
gantry_add_precompiled_header(gantry_mlir_headers
  OPTIONS $<$<CONFIG:Release>:-O0> -fPIC ${GANTRY_LLVM_OPTIONS} HEADERS ${first_header}
  <mlir/Dialect/Affine/IR/AffineOps.h>
  <mlir/Dialect/Arith/IR/Arith.h>
  <mlir/Dialect/Async/IR/Async.h>
  <mlir/Dialect/Bufferization/IR/Bufferization.h>
  <mlir/Dialect/Complex/IR/Complex.h>
  <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>
  <mlir/Dialect/Func/IR/FuncOps.h>
  <mlir/Dialect/GPU/IR/GPUDialect.h>
  <mlir/Dialect/LLVMIR/LLVMDialect.h>
  <mlir/Dialect/Linalg/IR/Linalg.h>
  <mlir/Dialect/Math/IR/Math.h>
  <mlir/Dialect/MemRef/IR/MemRef.h>
  <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/Dialect/Tensor/IR/Tensor.h>
  <mlir/Dialect/Vector/IR/VectorOps.h>
  <mlir/IR/IRMapping.h>
  <mlir/Pass/Pass.h>
  <mlir/Pass/PassManager.h>
  <mlir/Transforms/DialectConversion.h>
  <mlir/Transforms/GreedyPatternRewriteDriver.h>)
target_include_directories(gantry_mlir_headers SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})

# gantry_add_engine_layer(...): gantry_add_layer, for a folder that compiles against MLIR.
macro(gantry_add_engine_layer)
  gantry_add_layer(${ARGN})
  target_include_directories(${layer} PRIVATE ${PROJECT_SOURCE_DIR}/engine/include)
  target_include_directories(${layer} SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
  gantry_use_precompiled_header(gantry_mlir_headers ${layer})
endmacro()

# What each runtime library exports, from the lists that seal them.
get_property(libraries GLOBAL PROPERTY GANTRY_LIBRARIES)
list(FILTER libraries INCLUDE REGEX "^mlir_")
set(export_table "")
set(exported_symbols "")
list(REMOVE_ITEM libraries gantry_libcuda)
foreach(library IN LISTS libraries)
  get_target_property(exports ${library} GANTRY_EXPORTS)
  file(STRINGS ${exports} symbols REGEX "^[^#]")
  list(APPEND exported_symbols ${symbols})
  list(TRANSFORM symbols REPLACE ".+" "{\"\\0\", \"${library}\"},\n")
  string(APPEND export_table ${symbols})
endforeach()
list(FILTER exported_symbols EXCLUDE REGEX "^cu[A-Z]") # Only NVIDIA's headers declare those.

add_subdirectory(target)
add_subdirectory(lowering)
add_subdirectory(jit)
add_subdirectory(call)

# The top layer, and an archive of all the layers. The archive names no MLIR library:
# whoever links it chooses between the shared MLIR and a private static one.
gantry_declare_layer(USES engine/call)
gantry_layers_in(layers engine)
gantry_objects_of(objects ${layers})
add_library(gantry_engine STATIC
  Api.cpp
  CompilerThread.cpp
  DeviceDiscovery.cpp
  Program.cpp
  ${objects})
target_include_directories(gantry_engine PUBLIC include)
target_include_directories(gantry_engine SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(gantry_engine PUBLIC Gantry::archive)
gantry_use_precompiled_header(gantry_mlir_headers gantry_engine)

# The engine on the shared MLIR, which is the one that plugins are built against.
find_library(GANTRY_SHARED_MLIR MLIR HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
add_library(gantry_shared_mlir INTERFACE)
target_include_directories(gantry_shared_mlir SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(gantry_shared_mlir INTERFACE ${GANTRY_SHARED_MLIR} LLVM)

# Debian's CMake targets for MLIR pull in the shared libLLVM, so the archives are
# named directly, as one group.
file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
add_library(gantry_static_mlir INTERFACE)
target_include_directories(gantry_static_mlir SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(gantry_static_mlir INTERFACE "$<LINK_GROUP:RESCAN,${archives}>"
                      ZLIB::ZLIB gantry_llvm_needs)

# The engine and gantry-run's code on a private static MLIR, for any process and for
# machines that have no LLVM. The sanitizers' builds have no use for it.
if(NOT GANTRY_SANITIZER)
  gantry_add_library(gantry_mlir_engine EXPORTS exports.txt SOURCES PrivateMlir.cpp
    LINK gantry_run_command gantry_engine gantry_static_mlir)
  target_link_libraries(gantry_mlir_engine INTERFACE gantry_headers)
  target_include_directories(gantry_mlir_engine INTERFACE
                             $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  set(unused ${LLVM_TARGETS_TO_BUILD})
  list(REMOVE_ITEM unused ${LLVM_NATIVE_ARCH} ${gpu_backends})
  list(TRANSFORM unused REPLACE ".+" "LEAVE_OUT(\\0)\n")
  string(CONCAT unused ${unused})
  file(CONFIGURE OUTPUT UnusedBackends.inc CONTENT "${unused}")
  target_include_directories(gantry_mlir_engine PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endif()
