// Runs queues on threads, and parks those that wait.

#include "cpu/device/Queues.h"

namespace gantry::cpu {

Queues::Queues(int deviceCount) {
  for (int device = 0; device < deviceCount; ++device)
    defaults.push_back(std::make_shared<Queue>(device, /*isBlocking=*/true));
}

Position Queues::endOf(const std::shared_ptr<Queue> &queue) {
  return {queue, queue->finished + queue->items.size()};
}

bool Queues::hasPassed(const Position &position) {
  return !position.queue || position.queue->finished >= position.count;
}

void Queues::start(std::shared_ptr<Queue> queue) {
  threads.submit([this, queue = std::move(queue)] { drain(queue); });
}

void Queues::push(const std::shared_ptr<Queue> &queue, Queue::Item item) {
  queue->items.push_back(std::move(item));
  if (busy.insert(queue).second)
    start(queue);
}

void Queues::orderWithDefault(const std::shared_ptr<Queue> &queue) {
  if (!queue->isBlocking)
    return;
  const std::shared_ptr<Queue> &theDefault = defaults[queue->device];
  std::vector<Position> earlier;
  for (const std::shared_ptr<Queue> &other : busy)
    if (other != queue && other->device == queue->device && other->isBlocking &&
        (queue == theDefault || other == theDefault))
      earlier.push_back(endOf(other));
  for (Position &position : earlier)
    push(queue, {std::move(position), nullptr});
}

Position Queues::submit(const std::shared_ptr<Queue> &queue,
                        std::function<void()> work) {
  std::unique_lock lock(mutex);
  queue->progressed.wait(lock,
                         [&] { return queue->items.size() < kMaxQueued; });
  orderWithDefault(queue);
  push(queue, {{}, std::move(work)});
  return endOf(queue);
}

void Queues::submitWait(const std::shared_ptr<Queue> &queue,
                        const Position &awaited) {
  const std::lock_guard lock(mutex);
  if (!hasPassed(awaited))
    push(queue, {awaited, nullptr});
}

void Queues::drain(const std::shared_ptr<Queue> &queue) {
  std::unique_lock lock(mutex);
  while (!queue->items.empty()) {
    Queue::Item &item = queue->items.front();
    if (!hasPassed(item.after)) {
      item.after.queue->parked.push_back(queue);
      return;
    }
    if (item.work) {
      std::function<void()> work = std::move(item.work);
      lock.unlock();
      work();
      work = nullptr;
      lock.lock();
    }
    queue->items.pop_front();
    ++queue->finished;
    queue->progressed.notify_all();
    std::erase_if(queue->parked, [&](const std::shared_ptr<Queue> &waiter) {
      const bool canRun = hasPassed(waiter->items.front().after);
      if (canRun)
        start(waiter);
      return canRun;
    });
  }
  busy.erase(queue);
}

Position Queues::end(const std::shared_ptr<Queue> &queue) {
  const std::lock_guard lock(mutex);
  orderWithDefault(queue);
  return endOf(queue);
}

bool Queues::isPast(const Position &position) {
  const std::lock_guard lock(mutex);
  return hasPassed(position);
}

void Queues::waitFor(const Position &position) {
  std::unique_lock lock(mutex);
  if (position.queue)
    position.queue->progressed.wait(lock, [&] { return hasPassed(position); });
}

void Queues::waitForDevice(int device) {
  std::vector<Position> ends;
  {
    const std::lock_guard lock(mutex);
    for (const std::shared_ptr<Queue> &queue : busy)
      if (queue->device == device)
        ends.push_back(endOf(queue));
  }
  for (const Position &position : ends)
    waitFor(position);
}

} // namespace gantry::cpu
