// The device's streams: queues of work that run in order, each at its own pace.

#ifndef GANTRY_CPU_DEVICE_QUEUES_H
#define GANTRY_CPU_DEVICE_QUEUES_H

#include "cpu/device/ThreadPool.h"

#include <memory>
#include <set>
#include <vector>

namespace gantry::cpu {

class Queue;

/// All that a queue had been given at some moment. The default is always past.
struct Position {
  std::shared_ptr<Queue> queue;
  uint64_t count = 0;
};

/// Only Queues reads or changes one.
class Queue {
public:
  /// One that `isBlocking` is ordered with its device's default queue.
  Queue(int device, bool isBlocking) : device(device), isBlocking(isBlocking) {}

  const int device;
  const bool isBlocking;

private:
  friend class Queues;

  struct Item {
    Position after;
    std::function<void()> work;
  };

  /// The front one is running, or waiting for its `after`.
  std::deque<Item> items;
  uint64_t finished = 0;
  std::condition_variable progressed;
  /// Queues whose front item waits for this one.
  std::vector<std::shared_ptr<Queue>> parked;
};

/// A queue has a thread only while it has work that can run, so idle and
/// waiting ones cost next to nothing. Thread-safe.
///
/// Waking a thread takes far longer than a small kernel does. So new work is
/// only offered: whoever waits for it runs it, or else a watcher soon starts
/// it.
class Queues {
public:
  /// As many kernels as sm_80 runs at once.
  static constexpr unsigned kMaxRunning = 128;
  /// submit waits while a queue has this many items.
  static constexpr size_t kMaxQueued = 4096;

  explicit Queues(int deviceCount);

  const std::shared_ptr<Queue> &defaultQueue(int device) const {
    return defaults[device];
  }

  Position submit(const std::shared_ptr<Queue> &queue,
                  std::function<void()> work);
  void submitWait(const std::shared_ptr<Queue> &queue, const Position &awaited);

  Position end(const std::shared_ptr<Queue> &queue);
  bool isPast(const Position &position);
  void waitFor(const Position &position);
  void waitForDevice(int device);

private:
  static Position endOf(const std::shared_ptr<Queue> &queue);
  static bool hasPassed(const Position &position);
  void orderWithDefault(const std::shared_ptr<Queue> &queue);
  void push(const std::shared_ptr<Queue> &queue, Queue::Item item);
  void start(std::shared_ptr<Queue> queue);
  void offer(const std::shared_ptr<Queue> &queue);
  void startOffered();
  void watch();
  /// Leaves the items from number `until` on to another thread.
  void drain(const std::shared_ptr<Queue> &queue, uint64_t until,
             std::unique_lock<std::mutex> &lock);

  std::vector<std::shared_ptr<Queue>> defaults;
  std::mutex mutex;
  /// Those that have items.
  std::set<std::shared_ptr<Queue>> busy;
  /// Those that have items and no thread.
  std::vector<std::shared_ptr<Queue>> offered;
  /// Zero while the watcher is not running.
  unsigned napsLeft = 0;
  ThreadPool threads{kMaxRunning}, watcher{1};
};

} // namespace gantry::cpu

#endif // GANTRY_CPU_DEVICE_QUEUES_H
