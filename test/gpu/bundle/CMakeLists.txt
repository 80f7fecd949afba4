# Debian's CMake targets for MLIR pull in the shared libLLVM, so the archives are
# named directly, as one group.
file(GLOB mlir_archives ${LLVM_LIBRARY_DIR}/libMLIR*.a)
file(GLOB llvm_archives ${LLVM_LIBRARY_DIR}/libLLVM*.a)

add_executable(static-mlir-runner EXCLUDE_FROM_ALL Runner.cpp)
target_include_directories(static-mlir-runner SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_options(static-mlir-runner PRIVATE -O0)
target_link_libraries(static-mlir-runner PRIVATE
  "$<LINK_GROUP:RESCAN,${mlir_archives},${llvm_archives}>" z zstd)

add_custom_target(gpu-bundle
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/pack.py --build ${PROJECT_BINARY_DIR}
          --llvm ${LLVM_TOOLS_BINARY_DIR} --toolkit ${CUDA_TOOLKIT}
  USES_TERMINAL VERBATIM)
add_dependencies(gpu-bundle conformance-test gantry-libraries gpu-bench hardware-questions
                 static-mlir-runner wrapper-test)
