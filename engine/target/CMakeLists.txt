gantry_add_engine_layer(USES runtime/support/process
  SOURCES
    Cuda.cpp
    KernelIr.cpp
    Options.cpp
    Rocm.cpp
    Target.cpp)

# LLVM's code generators for the vendors. The engine's library leaves out the others.
set(gpu_backends AMDGPU NVPTX PARENT_SCOPE)
