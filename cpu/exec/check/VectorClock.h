// A sparse vector clock: for some agents, the time up to which their accesses
// are known to have happened.

#ifndef GANTRY_CPU_EXEC_CHECK_VECTORCLOCK_H
#define GANTRY_CPU_EXEC_CHECK_VECTORCLOCK_H

#include "cpu/exec/check/Epoch.h"

#include <memory>

namespace gantry::cpu::check {

/// Names a thread, or a group of threads, anywhere in a launch.
using Agent = uint64_t;

/// Clocks that are made from each other share their memory, so a copy takes
/// constant time, and a join takes time only for what differs. A chain of
/// blocks that each add to the last one's clock is therefore not quadratic.
/// Host threads may use copies of one clock at once.
class VectorClock {
public:
  /// A clock that would have more agents than this knows every access instead.
  static constexpr uint32_t kMostAgents = 1 << 14;

  VectorClock() = default;
  VectorClock(Agent agent, Time time);

  /// Returns zero for an agent of which nothing is known.
  Time timeOf(Agent agent) const;
  /// Takes the later time for each agent.
  VectorClock &operator|=(const VectorClock &other);
  /// Forgets the agents that differ from this one only in their lowest `bits`.
  void forget(Agent agent, unsigned bits);

  bool isEmpty() const { return !root; }
  /// It is true only of equal clocks, but may be false of equal ones that were
  /// made apart.
  bool operator==(const VectorClock &) const = default;

  struct Node;

private:
  std::shared_ptr<const Node> root;
};

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_VECTORCLOCK_H
