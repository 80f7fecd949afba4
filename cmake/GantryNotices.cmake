# Collects, from the installed packages, the licences and notices of all that Gantry's
# binaries contain. They go in the `runtime` component, which every package has.
#
# Debian's places are the defaults. Elsewhere, set GANTRY_NOTICE_<name> to each file.
# Building needs none of them, nor does `pip install`, but cpack and scripts/wheel do.

set(notices ${PROJECT_BINARY_DIR}/share/gantry/licenses)
file(REMOVE_RECURSE ${notices})
configure_file(LICENSE ${notices}/Gantry.txt COPYONLY)
set(GANTRY_MISSING_NOTICES "")

# gantry_add_notice(<name> <pattern of its file>)
function(gantry_add_notice name pattern)
  file(GLOB found ${pattern})
  list(SORT found COMPARE NATURAL)
  list(POP_BACK found newest)
  if(NOT EXISTS "${GANTRY_NOTICE_${name}}")
    set(GANTRY_NOTICE_${name} "${newest}" CACHE FILEPATH "The notice or text of ${name}" FORCE)
  endif()
  set(file "${GANTRY_NOTICE_${name}}")
  if(NOT EXISTS "${file}")
    set(GANTRY_MISSING_NOTICES ${GANTRY_MISSING_NOTICES} GANTRY_NOTICE_${name} PARENT_SCOPE)
    return()
  endif()
  configure_file(${file} ${notices}/${name}.txt COPYONLY)

  # Debian's notices leave out the texts that many packages share.
  file(READ ${file} text)
  string(REGEX MATCHALL "/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]" shared "${text}")
  foreach(each IN LISTS shared)
    cmake_path(GET each FILENAME title)
    if(EXISTS ${each})
      configure_file(${each} ${notices}/${title}.txt COPYONLY)
    endif()
  endforeach()
endfunction()

# gantry_add_header_notice(<name> <header>): takes the comments before its first directive.
function(gantry_add_header_notice name header)
  file(READ ${header} text)
  string(REGEX REPLACE "\n(#|/\\*\\*).*" "" text "${text}")
  file(WRITE ${notices}/${name}.txt "${text}")
endfunction()

set(documents /usr/share/doc)
gantry_add_notice(Apache-2.0 /usr/share/common-licenses/Apache-2.0)
gantry_add_notice(GCC ${documents}/libstdc++-*-dev/copyright)
gantry_add_notice(Highway ${documents}/libhwy-dev/copyright)
# This has MLIR's notice too, and the exceptions of Gantry's own licence.
gantry_add_notice(LLVM ${documents}/llvm-22-dev/copyright)
if(NOT WIN32)
  gantry_add_notice(Boost ${documents}/libboost-context[0-9]*-dev/copyright)
endif()
if(GANTRY_LZ4_ARCHIVE AND GANTRY_ZSTD_ARCHIVE)
  gantry_add_notice(LZ4 ${documents}/liblz4-dev/copyright)
endif()
if(GANTRY_ZSTD_ARCHIVE)
  gantry_add_notice(Zstandard ${documents}/libzstd-dev/copyright)
endif()
if(GANTRY_BUILD_ROCM)
  gantry_add_notice(HIP ${documents}/libamdhip64-dev/copyright)
endif()
if(GANTRY_BUILD_CUDA) # NVTX and the occupancy calculator are all in their headers.
  gantry_add_header_notice(CUDA-occupancy ${CUDA_INCLUDE_DIR}/cuda_occupancy.h)
  gantry_add_header_notice(NVTX ${CUDA_INCLUDE_DIR}/nvtx3/nvToolsExt.h)
endif()
# Debian's notice for LLVM leaves out these two parts, and the text for its regex code.
if(GANTRY_USE_LLVM)
  gantry_add_header_notice(Unicode ${LLVM_INCLUDE_DIR}/llvm/Support/ConvertUTF.h)
  gantry_add_header_notice(xxHash ${LLVM_INCLUDE_DIR}/llvm/Support/xxhash.h)
  gantry_add_notice(BSD /usr/share/common-licenses/BSD)
endif()

install(DIRECTORY ${notices} DESTINATION share/gantry COMPONENT runtime)

if(GANTRY_MISSING_NOTICES)
  list(JOIN GANTRY_MISSING_NOTICES ", " GANTRY_MISSING_NOTICES)
  string(PREPEND GANTRY_MISSING_NOTICES
         "A package must carry licence notices that were not found. Set these to their files: ")
  if(SKBUILD_STATE STREQUAL wheel)
    message(WARNING "${GANTRY_MISSING_NOTICES}")
  endif()
endif()
