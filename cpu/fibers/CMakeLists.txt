target_sources(gantry_cpu_fibers PRIVATE
  Operations.cpp
  Printf.cpp
  Rendezvous.cpp
  Scheduler.cpp)
