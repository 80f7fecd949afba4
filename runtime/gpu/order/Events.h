// The events of the program and of the core, and when each may be reused.

#ifndef GANTRY_RUNTIME_GPU_ORDER_EVENTS_H
#define GANTRY_RUNTIME_GPU_ORDER_EVENTS_H

#include "runtime/gpu/Driver.h"
#include "runtime/gpu/InsertOnlyTable.h"
#include "runtime/gpu/order/Handles.h"

#include <deque>
#include <mutex>

namespace gantry::gpu {

/// MLIR destroys an event in each turn of a loop that goes on waiting for it.
/// So no event is really destroyed, and a destroyed one keeps its work. It is
/// handed out again only when that work has finished, and kQuarantine others
/// have passed through the pool since its last use. A still later wait for the
/// old event may then wait for the new owner's work too.
/// Thread-safe.
class Events {
public:
  static constexpr size_t kQuarantine = 64;

  explicit Events(Driver &driver)
      : driver(driver), pools(driver.deviceCount()) {}

  /// One of the program's events, destroyed or not. Null for any other handle.
  Event *find(void *native) const {
    return table.find(reinterpret_cast<size_t>(native),
                      [](const Event &) { return true; });
  }

  Event &create(int device);
  void destroy(Event &event);
  void record(Event &event, const StreamRef &stream);
  /// The event to wait for in place of the program's `event`, or null if there
  /// is nothing to wait for.
  static Event *holderOfWork(Event &event);

  /// How many events the program has not destroyed.
  size_t countHeld();

  /// Records one of the core's own events on the stream: `earlier` if it can be
  /// recorded again now, or else another, for which `earlier` is given back.
  Event &mark(const StreamRef &stream, Event *earlier = nullptr);
  /// Gives back one of the core's own, if it is not null.
  void giveBack(Event *event);
  /// Asks the driver, unless the answer is known.
  bool isComplete(const Event &event);

private:
  /// The released events of one device, oldest first.
  struct Pools {
    std::deque<Event *> programs, cores;
    /// How many times takeCores is to give up before it asks the driver again.
    size_t pause = 0;
  };

  Event *takePrograms(std::deque<Event *> &pool);
  Event *takeCores(Pools &both);
  Event &make(int device);
  bool isKnownRecordable(const Event &event) const;
  bool isRecordable(const Event &event);
  bool isReusable(Event &event);
  void recordOn(Event &event, const StreamRef &stream);

  Driver &driver;
  std::mutex mutex;
  std::vector<Pools> pools;
  std::deque<Event> all;
  InsertOnlyTable<Event> table;
  size_t held = 0;
};

} // namespace gantry::gpu

#endif // GANTRY_RUNTIME_GPU_ORDER_EVENTS_H
