# The reports of profiled runs. The page's template becomes a string in the library.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html)
file(READ page.html page)
file(CONFIGURE OUTPUT Page.inc CONTENT "R\"page(@page@)page\"" @ONLY)

gantry_add_layer(USES cpu/exec/profile runtime/trace
  SOURCES
    Findings.cpp
    Json.cpp
    Padding.cpp
    Reports.cpp
    Sources.cpp
    Summary.cpp)
target_include_directories(${layer} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
