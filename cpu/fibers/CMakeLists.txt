target_sources(gantry_cpu_fibers PRIVATE
  Cluster.cpp
  Operations.cpp
  Printf.cpp
  Rendezvous.cpp
  Scheduler.cpp)
