// Threads that are started as tasks need them.

#ifndef GANTRY_CPU_DEVICE_THREADPOOL_H
#define GANTRY_CPU_DEVICE_THREADPOOL_H

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

namespace gantry::cpu {

/// A task waits for another only when `limit` tasks are running. The threads
/// never end, so the pool must never be destroyed.
class ThreadPool {
public:
  explicit ThreadPool(unsigned limit) : limit(limit) {}

  unsigned capacity() const { return limit; }
  void submit(std::function<void()> task);

private:
  void work();

  const unsigned limit;
  std::mutex mutex;
  std::condition_variable hasTask;
  std::deque<std::function<void()>> tasks;
  unsigned started = 0, busy = 0;
};

} // namespace gantry::cpu

#endif // GANTRY_CPU_DEVICE_THREADPOOL_H
