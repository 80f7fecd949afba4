target_sources(gantry_cpu_compiler PRIVATE
  Doubts.cpp
  Emitter.cpp
  Instrument.cpp
  PrivateArrays.cpp
  Waits.cpp)
target_sources(gantry_cpu_fibers PRIVATE
  Accesses.cpp
  Buffers.cpp
  Checker.cpp
  Proxies.cpp
  Shadow.cpp
  StreamOrder.cpp
  Transfers.cpp
  Workgroup.cpp)
