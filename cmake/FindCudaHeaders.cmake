# Finds NVIDIA's headers. Nothing is linked: the driver and cuSPARSE are opened at
# run time. scripts/setup fetches them into build/deps if there is no toolkit.
#
# Defines the target Cuda::headers, and CUDA_TOOLKIT, the folder above include/.

# The table of entry points names typedefs that CUDA 12.9 added.
function(gantry_cuda_is_recent result folder)
  file(STRINGS ${folder}/cudaTypedefs.h found REGEX PFN_cuLogsCurrent_v12090)
  if(NOT found)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_path(CUDA_INCLUDE_DIR cudaTypedefs.h
  HINTS ${PROJECT_SOURCE_DIR}/build/deps/toolkit
        ENV CUDA_HOME ENV CUDA_ROOT ENV CUDA_PATH /usr/local/cuda
  PATH_SUFFIXES include nvidia/cu13/include # The second is where pip puts them.
  VALIDATOR gantry_cuda_is_recent)

set(fetched ${PROJECT_SOURCE_DIR}/build/deps/sparse)
find_path(CUSPARSE_INCLUDE_DIR cusparse.h HINTS ${CUDA_INCLUDE_DIR} ${fetched})
find_path(CUSPARSELT_INCLUDE_DIR cusparseLt.h HINTS ${fetched} ${CUDA_INCLUDE_DIR}
          PATH_SUFFIXES nvidia/cusparselt/include)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(CudaHeaders
  REQUIRED_VARS CUDA_INCLUDE_DIR CUSPARSE_INCLUDE_DIR CUSPARSELT_INCLUDE_DIR
  REASON_FAILURE_MESSAGE "Run scripts/setup, or set CUDA_HOME to CUDA 12.9 or later and \
CUSPARSELT_INCLUDE_DIR to the header of cuSPARSELt 0.8 or later.")

cmake_path(GET CUDA_INCLUDE_DIR PARENT_PATH CUDA_TOOLKIT)
add_library(Cuda::headers INTERFACE IMPORTED)
target_include_directories(Cuda::headers INTERFACE
  ${CUDA_INCLUDE_DIR} ${CUSPARSE_INCLUDE_DIR} ${CUSPARSELT_INCLUDE_DIR})
