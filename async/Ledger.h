// The checker's account of objects, tasks and waits, and its words for them.
// All of it is guarded by checker::mutex.

#ifndef GANTRY_ASYNC_LEDGER_H
#define GANTRY_ASYNC_LEDGER_H

#include "async/Objects.h"

#include <deque>
#include <list>
#include <unordered_map>
#include <vector>

namespace gantry::async::checker {

/// Objects and tasks are each numbered from 1, in order of creation.
struct Record {
  uint64_t number;
  Kind kind;
  /// The program's references. Zero once it has freed the object.
  int64_t references;
  /// The task started next after its creation, which in generated code is the
  /// one that completes it. Zero if there is none.
  uint64_t producer = 0;
  enum { Pending, Ready, Failed } state = Pending;
  int64_t groupSize = 0;
  /// A group's members.
  std::vector<std::pair<Object *, uint64_t>> members = {};
  bool leakReported = false;
};

struct Wait {
  /// Zero for a host that is in no task.
  uint64_t task;
  /// Zero for a suspended task.
  ThreadId thread;
  /// Null for an engine that waits for its tasks.
  Object *object;
};

struct Ledger {
  /// The record of an object, unless it was never made or is long gone.
  Record *find(void *object);

  /// Such as "token 3".
  static std::string name(const Record &record);
  /// Such as "token 3 (pending, a result of task 2)".
  std::string describe(Object *object);
  /// Who waits on what, a line each.
  std::string describeWaits();

  std::unordered_map<Object *, Record> records;
  /// Objects that the program has freed, oldest first.
  std::deque<Object *> quarantine;
  std::list<Wait> waits;
  uint64_t objectCount = 0;
  uint64_t taskCount = 0;
  /// How many of the waits hold a thread.
  size_t blockedCount = 0;
  /// Changes whenever the program does anything.
  uint64_t events = 0;
};

/// Made on first use and never destroyed.
Ledger &ledger();

const char *nameOf(Kind kind);

/// Puts each line on its own, indented, and cuts a long list short.
std::string listLines(const std::vector<std::string> &lines);

} // namespace gantry::async::checker

#endif // GANTRY_ASYNC_LEDGER_H
