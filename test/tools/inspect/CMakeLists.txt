# These are the parts of the plugin matrix, in each form that test_matrix.py links.
set(flags_Debug -O0 -UNDEBUG)
set(flags_Release -O3 -DNDEBUG)
set(objects)
foreach(level IN ITEMS Debug Release)
  foreach(visibility IN ITEMS default hidden)
    set(name inspect_parts_${level}_${visibility})
    add_library(${name} OBJECT matrix/Context.cpp matrix/Entry.c matrix/Host.c
                matrix/Option.cpp matrix/Parse.cpp matrix/Pool.cpp)
    target_include_directories(${name} SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
    target_compile_options(${name} PRIVATE -fno-sanitize=all
                           ${flags_${level}})
    set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET ${visibility}
                          VISIBILITY_INLINES_HIDDEN OFF EXPORT_COMPILE_COMMANDS OFF)
    list(APPEND objects "${level},${visibility},$<JOIN:$<TARGET_OBJECTS:${name}>,$<COMMA>>")
    add_dependencies(gantry-tests ${name})
  endforeach()
endforeach()
# clang-tidy reads a file once for each entry.
set_target_properties(inspect_parts_Debug_default PROPERTIES EXPORT_COMPILE_COMMANDS ON)

gantry_add_python_test(inspect-matrix TESTS test_matrix ARGUMENTS ${objects}
                       ENVIRONMENT CXX=${CMAKE_CXX_COMPILER} PARALLEL)
gantry_only_in_full(inspect-matrix)
gantry_add_python_test(inspect-cases TESTS test_findings test_input test_packages)
gantry_add_python_test(inspect-wheels TESTS test_wheels)
add_dependencies(gantry-tests gantry-inspect)
