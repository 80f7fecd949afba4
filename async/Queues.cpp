// Keeps the list of queues, which only grows, so thieves walk it unlocked.

#include "async/Queues.h"

#include <utility>

namespace gantry::async::queues {
namespace {

alignas(kCacheLine) std::atomic<Queue *> newest;

/// By Thread::isWorker. Only workers pop.
alignas(kCacheLine) Queue *unowned[2];

} // namespace

constinit std::mutex mutex;

void acquire(Thread &self) {
  const std::lock_guard lock(mutex);
  if (Queue *&first = unowned[self.isWorker]) {
    self.queue = std::exchange(first, first->nextUnowned);
    return;
  }
  self.queue = new Queue(/*pushOnly=*/!self.isWorker);
  self.queue->older = newest.load();
  newest.store(self.queue);
}

void release(Thread &self) {
  if (!self.queue)
    return;
  const std::lock_guard lock(mutex);
  self.queue->nextUnowned = std::exchange(unowned[self.isWorker], self.queue);
  self.queue = nullptr;
}

size_t steal(Thread &self, std::span<Task> tasks) {
  Queue *const head = newest.load();
  const auto after = [head](const Queue *queue) {
    return queue && queue->older ? queue->older : head;
  };
  if (!head)
    return 0;
  Queue *const start = after(self.lastVictim);
  Queue *victim = start;
  do {
    if (const size_t count = victim->steal(tasks)) {
      self.lastVictim = victim;
      return count;
    }
    victim = after(victim);
  } while (victim != start);
  return 0;
}

bool haveWork() {
  for (const Queue *queue = newest.load(); queue; queue = queue->older)
    if (!queue->empty())
      return true;
  return false;
}

void resetInChild() {
  newest = nullptr;
  unowned[0] = unowned[1] = nullptr;
}

} // namespace gantry::async::queues
