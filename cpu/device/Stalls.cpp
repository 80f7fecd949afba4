// Decides when work whose dependencies have finished must still wait: for a
// test's hold, under the lazy schedule, or for its turn on a hardware queue.

#include "cpu/device/Queues.h"

#include <algorithm>
#include <utility>

namespace gantry::cpu {

void HardwareQueue::add(uint64_t sequence, Queue *queue) {
  if (!spare) {
    fronts.emplace(sequence, queue);
    return;
  }
  spare.key() = sequence;
  spare.mapped() = queue;
  fronts.insert(std::exchange(spare, {}));
}

void Queues::bind(Queue &queue, unsigned limit) {
  const std::lock_guard lock(mutex);
  HardwareQueue *least = nullptr;
  unsigned count = 0;
  for (HardwareQueue &each : hardwareQueues) {
    if (each.device != queue.device)
      continue;
    ++count;
    if (!least || each.users < least->users)
      least = &each;
  }
  if (!least || (least->users != 0 && count < limit)) {
    least = &hardwareQueues.emplace_back();
    least->device = queue.device;
  }
  ++least->users;
  queue.hardware = least;
}

void Queues::unbind(const Queue &queue) {
  const std::lock_guard lock(mutex);
  if (queue.hardware)
    --queue.hardware->users;
}

bool Queues::isHeld(const Queue &queue) const {
  return queue.finished >= queue.heldFrom ||
         (isLazy && queue.finished >= queue.neededUntil);
}

bool Queues::isBehindHold(const Queue &queue) const {
  for (const Queue *each = &queue; !isHeld(*each);) {
    const Position &after = each->items.front().after;
    if (hasPassed(after))
      return false;
    each = after.queue.get();
  }
  return true;
}

Queue *Queues::nextOn(const HardwareQueue &hardware) const {
  if (!hardware.isRunning)
    for (const auto &[sequence, queue] : hardware.fronts)
      if (!isBehindHold(*queue))
        return queue;
  return nullptr;
}

bool Queues::mayStart(const std::shared_ptr<Queue> &queue) const {
  return queue->hardware ? nextOn(*queue->hardware) == queue.get()
                         : !isHeld(*queue);
}

void Queues::resume(const std::shared_ptr<Queue> &queue) {
  if (!queue->isStalled || !mayStart(queue))
    return;
  queue->isStalled = false;
  start(queue);
}

void Queues::resumeHardwareQueues() {
  for (const HardwareQueue &hardware : hardwareQueues)
    if (Queue *next = nextOn(hardware); next && next->isStalled)
      resume(next->shared_from_this());
}

void Queues::hold(Queue &queue) {
  const std::lock_guard lock(mutex);
  queue.heldFrom =
      std::min<uint64_t>(queue.heldFrom, queue.finished + queue.items.size());
}

void Queues::release(const std::shared_ptr<Queue> &queue) {
  const std::lock_guard lock(mutex);
  queue->heldFrom = UINT64_MAX;
  resume(queue);
}

void Queues::need(std::span<const Position> positions) {
  std::vector<Position> unvisited(positions.begin(), positions.end());
  std::vector<std::shared_ptr<Queue>> reached;
  while (!unvisited.empty()) {
    const Position position = std::move(unvisited.back());
    unvisited.pop_back();
    if (hasPassed(position) || position.count <= position.queue->neededUntil)
      continue;
    Queue &queue = *position.queue;
    for (uint64_t number = std::max(queue.neededUntil, queue.finished);
         number < position.count; ++number)
      unvisited.push_back(queue.items[number - queue.finished].after);
    queue.neededUntil = position.count;
    reached.push_back(position.queue);
  }
  for (const std::shared_ptr<Queue> &queue : reached)
    resume(queue);
}

void Queues::setLazy(bool on) {
  const std::lock_guard lock(mutex);
  isLazy = on;
  if (on)
    for (const std::span<const Position> *wait : waits)
      need(*wait);
  for (const std::shared_ptr<Queue> &queue : busy)
    resume(queue);
}

int Queues::blockedThreads() {
  const std::lock_guard lock(mutex);
  return std::ranges::count_if(waits, [](const auto *wait) {
    return !std::ranges::all_of(*wait, hasPassed);
  });
}

} // namespace gantry::cpu
