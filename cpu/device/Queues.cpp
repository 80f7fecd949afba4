// Hands queues to threads, runs their items in order, and parks a queue while
// it waits for another.

#include "cpu/device/Queues.h"

#include "cpu/exec/check/DevicePages.h"

#include <atomic>
#include <thread>
#include <utility>

namespace gantry::cpu {
namespace {

/// The watcher looks for offered work at this interval, and stops once nothing
/// has been offered for kIdleIntervals of them.
constexpr std::chrono::microseconds kWatchInterval(50);
constexpr unsigned kIdleIntervals = 10;

std::atomic<uint64_t> lastId;

} // namespace

Queue::Queue(int device, bool isBlocking)
    : device(device), isBlocking(isBlocking), id(++lastId) {}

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
  threads.submit([this, queue = std::move(queue)] {
    std::unique_lock lock(mutex);
    drain(queue, UINT64_MAX, lock);
  });
}

void Queues::offer(const std::shared_ptr<Queue> &queue) {
  offered.push_back(queue);
  if (std::exchange(intervalsLeft, kIdleIntervals) == 0)
    watcher.submit([this] { watch(); });
}

void Queues::startOffered() {
  for (std::shared_ptr<Queue> &queue : offered)
    start(std::move(queue));
  offered.clear();
}

void Queues::watch() {
  std::unique_lock lock(mutex);
  for (startOffered(); --intervalsLeft != 0; startOffered()) {
    lock.unlock();
    std::this_thread::sleep_for(kWatchInterval);
    lock.lock();
  }
}

void Queues::push(const std::shared_ptr<Queue> &queue, Queue::Item item) {
  item.sequence = nextSequence++;
  queue->items.push_back(std::move(item));
  if (!busy.insert(queue).second)
    return;
  if (queue->hardware)
    queue->hardware->add(queue->items.front().sequence, queue.get());
  offer(queue);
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
  while (queue->items.size() >= kMaxQueued) {
    const Position room = {queue, queue->finished + 1};
    block({&room, 1}, lock);
  }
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

void Queues::drain(const std::shared_ptr<Queue> &queue, uint64_t until,
                   Lock &lock) {
  while (!queue->items.empty()) {
    if (queue->finished == until)
      return start(queue);
    if (const Position &after = queue->items.front().after; !hasPassed(after)) {
      after.queue->parked.push_back(queue);
      return;
    }
    if (!mayStart(queue)) {
      queue->isStalled = true;
      // Releasing a hold may have given this queue's turn to one with earlier
      // work.
      return resumeHardwareQueues();
    }
    runFront(queue, lock);
    queue->progressed.notify_all();
    std::erase_if(queue->parked, [&](const std::shared_ptr<Queue> &waiter) {
      const bool canRun = hasPassed(waiter->items.front().after);
      if (canRun)
        start(waiter);
      return canRun;
    });
    resumeHardwareQueues();
  }
  busy.erase(queue);
}

void Queues::runFront(const std::shared_ptr<Queue> &queue, Lock &lock) {
  HardwareQueue *hardware = queue->hardware;
  Queue::Item &item = queue->items.front();
  const uint64_t sequence = item.sequence;
  if (hardware)
    hardware->isRunning = true;
  if (item.work) {
    std::function<void()> work = std::move(item.work);
    lock.unlock();
    {
      const check::DeviceScope scope;
      work();
      work = nullptr;
    }
    lock.lock();
  }
  queue->items.pop_front();
  ++queue->finished;
  if (!hardware)
    return;
  hardware->isRunning = false;
  hardware->spare = hardware->fronts.extract(sequence);
  if (!queue->items.empty())
    hardware->add(queue->items.front().sequence, queue.get());
}

Position Queues::end(const std::shared_ptr<Queue> &queue) {
  const std::lock_guard lock(mutex);
  orderWithDefault(queue);
  return endOf(queue);
}

bool Queues::isPast(const Position &position) {
  const std::lock_guard lock(mutex);
  startOffered(); // Whoever polls will not run the work itself.
  return hasPassed(position);
}

std::vector<Position> Queues::endsOn(int device) {
  const std::lock_guard lock(mutex);
  std::vector<Position> ends;
  for (const std::shared_ptr<Queue> &queue : busy)
    if (queue->device == device)
      ends.push_back(endOf(queue));
  return ends;
}

void Queues::waitForAll(std::span<const Position> positions) {
  std::unique_lock lock(mutex);
  block(positions, lock);
}

void Queues::block(std::span<const Position> positions, Lock &lock) {
  waits.push_back(&positions);
  if (isLazy)
    need(positions);
  for (const Position &position : positions) {
    if (hasPassed(position))
      continue;
    const bool isOurs = std::erase(offered, position.queue) != 0;
    startOffered();
    if (isOurs)
      drain(position.queue, position.count, lock);
    position.queue->progressed.wait(lock, [&] { return hasPassed(position); });
  }
  std::erase(waits, &positions);
}

} // namespace gantry::cpu
