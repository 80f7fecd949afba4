gantry_add_layer(USES runtime/trace
  SOURCES
    Allocation.cpp
    Clock.cpp
    Copy.cpp
    CopyItems.cpp
    CopyTranspose.cpp
    Float16.cpp
    Float16Classes.cpp
    Format.cpp
    MemRefCheck.cpp
    PrintMemRef.cpp
    PrintScalar.cpp
    Printer.cpp
    Random.cpp
    Sort.cpp
    VectorSort.cpp
    Verify.cpp)

# Loading the shared libstdc++ takes longer than loading all four utility
# libraries, so each holds the little of it that it uses.
function(gantry_embed_cxx_runtime)
  if(NOT GANTRY_SANITIZER)
    set_property(TARGET ${ARGV} APPEND PROPERTY LINK_OPTIONS -static-libstdc++)
  endif()
endfunction()

gantry_add_library(mlir_float16_utils EXPORTS exports/float16_utils.txt)

# As with the stock libraries, a program that lists one of these two may call
# into their dependencies, so those stay although no symbol of theirs is used.
foreach(name IN ITEMS runner_utils c_runner_utils)
  if(WIN32) # It finds no name through a dependency, and none beside a DLL.
    gantry_add_library(mlir_${name} EXPORTS exports/${name}.txt exports/float16_utils.txt)
    continue()
  endif()
  gantry_add_library(mlir_${name} EXPORTS exports/${name}.txt LINK
    -Wl,--push-state,--no-as-needed mlir_float16_utils
    $<$<BOOL:${GANTRY_USE_LLVM}>:mlir_apfloat_wrappers> -Wl,--pop-state)
endforeach()

gantry_embed_cxx_runtime(mlir_float16_utils mlir_runner_utils mlir_c_runner_utils)
