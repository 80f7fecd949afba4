# libgantry_cpu.so, with a private static copy of LLVM. A shared libLLVM breaks
# in a host that exports another version's symbols.

set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED COMPONENTS context)
llvm_map_components_to_libnames(llvm_archives bitreader bitwriter nativecodegen orcdebugging orcjit
                                passes)

if(GANTRY_SANITIZER MATCHES undefined)
  # That check reads the bytes before a function, and a kernel may begin a mapping.
  add_compile_options(-fno-sanitize=function)
endif()

add_subdirectory(abi)
add_subdirectory(exec)
add_subdirectory(compiler)
add_subdirectory(profile)
add_subdirectory(device)
add_subdirectory(api)

gantry_layers_in(layers cpu/exec cpu/compiler/ptx/syntax cpu/profile cpu/device cpu/api)
gantry_share_between_builds(gantry_cpu_compiler compiler)
gantry_add_library(gantry_cpu EXPORTS exports.txt ${api_exports}
                   LINK ${layers} ${compiler} Boost::context ${llvm_archives})
# The build id is the version in the keys of the disk cache.
target_link_options(gantry_cpu PRIVATE LINKER:--wrap=__cxa_atexit LINKER:--wrap=atexit
                    LINKER:--build-id=sha1)
