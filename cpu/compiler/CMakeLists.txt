# Everything that uses LLVM's headers. It only directs LLVM, whose own code is
# optimised, so a release build takes the level that compiles in least time.

gantry_add_precompiled_header(gantry_llvm_headers
  OPTIONS $<$<CONFIG:Release>:-O1> -fPIC ${GANTRY_LLVM_OPTIONS} HEADERS
  <llvm/ADT/PostOrderIterator.h>
  <llvm/ADT/StringExtras.h>
  <llvm/Analysis/LoopInfo.h>
  <llvm/Analysis/ValueTracking.h>
  <llvm/IR/Dominators.h>
  <llvm/IR/IRBuilder.h>
  <llvm/IR/InstIterator.h>
  <llvm/IR/IntrinsicInst.h>
  <llvm/IR/Module.h>
  <llvm/Target/TargetMachine.h>
  <llvm/Transforms/Utils/BasicBlockUtils.h>)
target_include_directories(gantry_llvm_headers SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
set_target_properties(gantry_llvm_headers PROPERTIES EXCLUDE_FROM_ALL ON)

add_library(gantry_cpu_compiler STATIC EXCLUDE_FROM_ALL)
target_link_libraries(gantry_cpu_compiler PRIVATE Gantry::archive)

# gantry_add_compiler_layer(<arguments of gantry_add_layer>)
function(gantry_add_compiler_layer)
  gantry_add_layer(${ARGN})
  target_include_directories(${layer} SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
  set_target_properties(${layer} PROPERTIES EXCLUDE_FROM_ALL ON)
  gantry_use_precompiled_header(gantry_llvm_headers ${layer})
  target_link_libraries(gantry_cpu_compiler PRIVATE ${layer})
endfunction()

add_subdirectory(simt)
add_subdirectory(ptx)
add_subdirectory(nvvm)
add_subdirectory(amdgpu)
add_subdirectory(instrument)
add_subdirectory(jit)
add_subdirectory(loops)
add_subdirectory(ptxas)
