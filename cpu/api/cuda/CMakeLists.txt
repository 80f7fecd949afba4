gantry_add_layer(USES cpu/api/common cpu/compiler/nvvm cpu/compiler/ptxas cuda/api
  SOURCES
    Attributes.cpp
    Clients.cpp
    Contexts.cpp
    Copies.cpp
    Errors.cpp
    Exports.cpp
    Functions.cpp
    Graphs.cpp
    Images.cpp
    Libraries.cpp
    Memory.cpp
    Modules.cpp
    Occupancy.cpp
    ProfiledGpu.cpp
    Streams.cpp
    TensorMaps.cpp)
target_link_libraries(${layer} PRIVATE Cuda::headers)
target_include_directories(${layer} PRIVATE ${GANTRY_DRIVER_LISTS})
