# Finds AMD's HIP headers, of version 5 or later. Nothing is linked: the library
# is opened at run time.
#
# Defines the target Hip::headers.

find_path(HIP_INCLUDE_DIR hip/hip_runtime_api.h HINTS ENV ROCM_PATH /opt/rocm
          PATH_SUFFIXES include)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(HipHeaders REQUIRED_VARS HIP_INCLUDE_DIR
  REASON_FAILURE_MESSAGE "Run scripts/setup, or set ROCM_PATH.")

add_library(Hip::headers INTERFACE IMPORTED)
target_include_directories(Hip::headers INTERFACE ${HIP_INCLUDE_DIR})
# The second leaves out the templates that overload hipMalloc and its like.
target_compile_definitions(Hip::headers INTERFACE __HIP_PLATFORM_AMD__
                           __HIP_DISABLE_CPP_FUNCTIONS__)
