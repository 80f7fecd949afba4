// Tokens, values and groups.

#ifndef GANTRY_ASYNC_OBJECTS_H
#define GANTRY_ASYNC_OBJECTS_H

#include "async/Thread.h"

#include <new>

namespace gantry::async {

struct Group;

/// Something to do when an object completes. The completing thread frees it,
/// unless it is a Sleeper.
struct Waiter {
  enum class Kind : uint32_t {
    Continuation, ///< Call resume(handle).
    Member,       ///< Count the token in the group `handle`.
    Sleeper,      ///< Set `woken` and wake the thread that sleeps on it.
    Fiber,        ///< Hand the fiber `handle` back to its thread.
  };

  static Waiter *create(Thread &self, Kind kind, void *handle = nullptr,
                        Resume resume = nullptr) {
    return new (self.blocks.allocate(sizeof(Waiter)))
        Waiter{.handle = handle, .resume = resume, .kind = kind};
  }
  void destroy(Thread &self) { self.blocks.free(this, sizeof(Waiter)); }

  Waiter *next = nullptr;
  void *handle;
  Resume resume;
  Kind kind;
  FutexWord woken = 0;
};

/// An object's state and its waiters, in one atomic word: ready, failed, or the
/// newest waiter of a list. A token's first waiter is most often a group, so a
/// list may end in a tagged pointer to one, which saves a Waiter.
class Completion {
public:
  bool isComplete() const { return read() & kComplete; }
  bool isFailed() const { return read() == kFailed; }

  /// Adds a waiter. Returns false if it is too late.
  bool enlist(Waiter *waiter) {
    uintptr_t old = read();
    do {
      if (old & kComplete)
        return false;
      waiter->next = reinterpret_cast<Waiter *>(old);
    } while (
        !word.compare_exchange_weak(old, reinterpret_cast<uintptr_t>(waiter)));
    return true;
  }

  /// Adds a group without a Waiter. Fails unless it is the very first.
  bool enlistFirst(Group *group) {
    uintptr_t none = 0;
    return word.compare_exchange_strong(
        none, reinterpret_cast<uintptr_t>(group) | kGroup);
  }

  /// Publishes the state. Returns the waiters, newest first.
  Waiter *complete(bool failed) {
    const uintptr_t old = word.exchange(failed ? kFailed : kComplete);
    return old & kComplete ? nullptr : reinterpret_cast<Waiter *>(old);
  }

  /// The group, if `link` is the tagged end of a list.
  static Group *asGroup(Waiter *link) {
    const auto bits = reinterpret_cast<uintptr_t>(link);
    return bits & kGroup ? reinterpret_cast<Group *>(bits ^ kGroup) : nullptr;
  }

private:
  static constexpr uintptr_t kComplete = 1, kFailed = 3, kGroup = 4;

  uintptr_t read() const { return word.load(std::memory_order_acquire); }

  std::atomic<uintptr_t> word = 0;
};

enum class Kind : uint32_t { Token, Value, Group };

struct Object {
  Object(Kind kind, int64_t references) : kind(kind), references(references) {}

  void addRef(int64_t count) {
    references.fetch_add(count, std::memory_order_relaxed);
  }
  /// Returns whether those were the last; the caller then calls destroy().
  bool dropRef(int64_t count) {
    // A thread that holds every reference has nobody to race with.
    return references.load(std::memory_order_acquire) == count ||
           references.fetch_sub(count, std::memory_order_acq_rel) == count;
  }

  const Kind kind;
  Completion completion;
  // Past the words that a free block uses, so that AddressSanitizer sees a
  // reference dropped too many.
  std::atomic<int64_t> references;
};

/// One reference is the creator's and one the producer's. Each token has a
/// cache line to itself, since neighbours complete on different cores.
struct alignas(kCacheLine) Token : Object {
  Token() : Object(Kind::Token, 2) {}
};

struct alignas(kCacheLine) Value : Object {
  Value() : Object(Kind::Value, 2) {}

  void *storage = &small;
  /// Holds the payload if it fits, and else its size.
  union alignas(32) {
    char bytes[32];
    size_t largeSize;
  } small = {};
};

/// Adding and completing members use separate cache lines, and a member holds
/// no reference: the group lives until it has no references and every member
/// that was added has been counted.
struct alignas(kCacheLine) Group : Object {
  explicit Group(int64_t size) : Object(Kind::Group, 1), missing(size) {}

  std::atomic<int64_t> added = 0;

  /// Members that must still complete.
  alignas(kCacheLine) std::atomic<int64_t> missing;
  /// Falls by one for each member counted, and rises by `added` when the last
  /// reference goes. Whoever brings it to zero frees the group.
  std::atomic<int64_t> uncounted = 0;
  std::atomic<bool> anyFailed = false;
};

/// The functions that create throw Error or std::bad_alloc.
inline Token *createToken(Thread &self) {
  return new (self.blocks.allocate(sizeof(Token))) Token;
}
/// The storage is zeroed, and aligned for any type of that size.
Value *createValue(Thread &self, int64_t bytes);
Group *createGroup(Thread &self, int64_t size);

/// Frees an object whose last reference has been dropped.
void destroy(Thread &self, Object *object);

inline void release(Thread &self, Object *object, int64_t count) {
  if (object->dropRef(count))
    destroy(self, object);
}

/// Serves the list that Completion::complete() returned.
void serveWaiters(Thread &self, Waiter *waiters, bool failed);

/// Completes a token or value, and then drops the producer's reference.
inline void complete(Thread &self, Object *object, bool failed) {
  if (Waiter *waiters = object->completion.complete(failed))
    serveWaiters(self, waiters, failed);
  release(self, object, 1);
}

/// Returns the member's rank.
int64_t addToGroup(Thread &self, Object *token, Group *group);

} // namespace gantry::async

#endif // GANTRY_ASYNC_OBJECTS_H
