gantry_add_compiler_layer(USES cpu/compiler/jit SOURCES Ptxas.cpp)
