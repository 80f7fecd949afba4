// All task queues. A queue outlives its owner: tasks left in it can still be
// stolen, and the next owner carries on with them.

#ifndef GANTRY_ASYNC_QUEUES_H
#define GANTRY_ASYNC_QUEUES_H

#include "async/Thread.h"

namespace gantry::async {

struct Queue : TaskQueue {
  using TaskQueue::TaskQueue;
  /// The queue that was made before this one.
  alignas(kCacheLine) Queue *older = nullptr;
  Queue *nextUnowned = nullptr;
};

namespace queues {

/// Gives the thread a queue: the one of its sort that was released last.
void acquire(Thread &self);

/// Gives up the thread's queue, if it has one.
void release(Thread &self);

/// Tries each queue once, starting after the thread's last victim. Returns the
/// number of tasks taken, which are in the order of their submission.
size_t steal(Thread &self, std::span<Task> tasks);

/// Whether any queue holds a task. Sequentially consistent.
bool haveWork();

extern std::mutex mutex;
void resetInChild();

} // namespace queues
} // namespace gantry::async

#endif // GANTRY_ASYNC_QUEUES_H
