// Counts unfinished tasks, so that an engine can wait for those that may run
// its code.
//
// Each thread counts what it submits and what it finishes, so a task costs no
// shared write. The ABI does not say whose a task is. Instead, a task belongs
// to the epoch of the task that submitted it, or to the current one if a host
// did. Draining starts a new epoch and waits for the old one, so work that
// other engines submit meanwhile does not delay it.

#ifndef GANTRY_ASYNC_CENSUS_H
#define GANTRY_ASYNC_CENSUS_H

#include "async/Objects.h"

#include <optional>

namespace gantry::async::census {

/// Changed under `mutex`.
extern std::atomic<unsigned> currentEpoch;

/// Counts a new task.
inline Task submit(Thread &self, void *handle, Resume resume) {
  const unsigned epoch =
      self.inTask() ? self.epoch : currentEpoch.load(std::memory_order_relaxed);
  self.submitted[epoch].increment();
  return {handle, resume, epoch};
}

/// The epoch for a task whose origin is not known. The caller holds `mutex`.
unsigned oldestEpoch();

/// Takes the thread out of its task, if any, for the time of a blocking await.
class Blocked {
public:
  Blocked(Thread &self, const Completion &completion);
  ~Blocked();
  Blocked(const Blocked &) = delete;

private:
  friend class Drain;

  /// Counts the task again if it was excused. The caller holds `mutex`.
  void readmit(Thread &caller, unsigned newEpoch);

  Thread &self;
  const Completion &completion;
  const uintptr_t taskFrame;
  unsigned epoch;
  /// Whether a drain gave up on it and counted it as finished.
  bool excused = false;
  Blocked *previous = nullptr, *next = nullptr;
};

/// When to stop waiting. Without either, never.
struct Patience {
  /// For how long all remaining tasks may be in blocking awaits.
  std::optional<std::chrono::milliseconds> whileBlocked = {};
  /// For how long no task may begin or end.
  std::optional<std::chrono::milliseconds> withoutProgress = {};
};

/// Waits for the tasks submitted so far and for all that they lead to, apart
/// from the caller's own. Returns how many were neither finished nor blocked
/// when it gave up.
int64_t drain(Thread &self, Patience patience);

extern Mutex mutex;
void resetInChild();

} // namespace gantry::async::census

#endif // GANTRY_ASYNC_CENSUS_H
