# The toolchain file for Windows on x86-64: Debian's MinGW to build, Wine to run.

set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-posix)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
set(CMAKE_CROSSCOMPILING_EMULATOR wine)

# Highway is used as headers alone. The rest of /usr/include must stay out of sight.
set(gantry_headers ${CMAKE_BINARY_DIR}/host-headers)
file(MAKE_DIRECTORY ${gantry_headers})
file(CREATE_LINK /usr/include/hwy ${gantry_headers}/hwy SYMBOLIC)
set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES ${gantry_headers})

# GCC aligns a Windows stack to 16 bytes, yet spills AVX registers as if to 32.
set(CMAKE_CXX_FLAGS_INIT -Wa,-muse-unaligned-vector-move)

# No DLL of MinGW's has to go with the result.
set(CMAKE_EXE_LINKER_FLAGS_INIT -static)
set(CMAKE_SHARED_LINKER_FLAGS_INIT -static)
