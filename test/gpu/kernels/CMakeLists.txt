# Each module in every format, in share/kernels.

set(out ${PROJECT_BINARY_DIR}/share/kernels)
file(MAKE_DIRECTORY ${out})
find_program(PTXAS ptxas HINTS ${CUDA_TOOLKIT}/bin REQUIRED)
find_program(FATBINARY fatbinary HINTS ${CUDA_TOOLKIT}/bin REQUIRED)

foreach(name IN ITEMS counter kernels sizeless)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${name}.ll)
  add_custom_command(
    OUTPUT ${out}/${name}.bc ${out}/${name}.ptx ${out}/${name}.cubin ${out}/${name}.fatbin
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-as ${source} -o ${name}.bc
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/llc -mcpu=sm_75 ${source} -o ${name}.ptx
    COMMAND ${PTXAS} -arch sm_75 ${name}.ptx -o ${name}.cubin
    COMMAND ${FATBINARY} -64 --create=${name}.fatbin
            --image3=kind=elf,sm=75,file=${name}.cubin --image3=kind=ptx,sm=75,file=${name}.ptx
    DEPENDS ${source} WORKING_DIRECTORY ${out} VERBATIM)
  list(APPEND images ${out}/${name}.bc)
endforeach()
add_custom_target(gpu-test-kernels DEPENDS ${images})
