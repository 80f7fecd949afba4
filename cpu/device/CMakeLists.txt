target_sources(gantry_cpu PRIVATE
  Machine.cpp
  Memory.cpp
  Queues.cpp
  ThreadPool.cpp)
