// Creates, completes and frees objects.

#include "async/Objects.h"

#include "async/Continuations.h"
#include "async/Fibers.h"
#include "runtime/support/Error.h"

#include <cstdlib>
#include <cstring>
#include <utility>

namespace gantry::async {
namespace {

/// Only the size of a value's type is known. Its alignment is a power of two
/// that divides that size, and for a vector it is the size itself.
void *allocateStorage(Thread &self, size_t bytes) {
  if (bytes <= kLargestBlock)
    return self.blocks.allocate(bytes);
  const size_t alignment =
      std::max(size_t{1} << std::countr_zero(bytes), kLargestBlock);
  void *storage =
      std::aligned_alloc(alignment, (bytes + alignment - 1) & -alignment);
  if (!storage)
    fail("out of host memory for an async value of ", bytes, " bytes");
  return storage;
}

void freeStorage(Thread &self, void *storage, size_t bytes) {
  if (bytes <= kLargestBlock)
    self.blocks.free(storage, bytes);
  else
    std::free(storage);
}

void settle(Thread &self, Group *group, int64_t change) {
  if (group->uncounted.fetch_add(change, std::memory_order_acq_rel) == -change)
    self.blocks.free(group, sizeof(Group));
}

void collect(Thread &self, Waiter *waiters, bool failed, ReadyList &ready);

void countMember(Thread &self, Group *group, bool failed, ReadyList &ready) {
  if (failed)
    group->anyFailed.store(true, std::memory_order_release);
  if (group->missing.fetch_sub(1, std::memory_order_acq_rel) == 1)
    collect(self, group->completion.complete(false), false, ready);
  settle(self, group, -1);
}

/// Does at once all that cannot block, and adds the continuations to `ready`.
/// Groups do not nest, so this recurses one level at most.
void collect(Thread &self, Waiter *waiters, bool failed, ReadyList &ready) {
  while (waiters) {
    if (Group *group = Completion::asGroup(waiters))
      return countMember(self, group, failed, ready);
    Waiter *waiter = std::exchange(waiters, waiters->next);
    switch (waiter->kind) {
    case Waiter::Kind::Continuation:
      ready.prepend(waiter);
      break;
    case Waiter::Kind::Member:
      countMember(self, static_cast<Group *>(waiter->handle), failed, ready);
      waiter->destroy(self);
      break;
    case Waiter::Kind::Sleeper:
      waiter->woken.store(1, std::memory_order_release);
      futexWake(&waiter->woken);
      break;
    case Waiter::Kind::Fiber:
      fibers::makeResumable(*static_cast<Fiber *>(waiter->handle));
      waiter->destroy(self);
      break;
    }
  }
}

} // namespace

Value *createValue(Thread &self, int64_t bytes) {
  if (bytes < 0)
    fail("an async value cannot have a size of ", bytes, " bytes");
  void *large = nullptr;
  if (static_cast<size_t>(bytes) > sizeof(Value::small))
    large = std::memset(allocateStorage(self, bytes), 0, bytes);
  auto *value = new (self.blocks.allocate(sizeof(Value))) Value;
  if (large) {
    value->storage = large;
    value->small.largeSize = bytes;
  }
  return value;
}

Group *createGroup(Thread &self, int64_t size) {
  if (size < 0)
    fail("an async group cannot have a size of ", size,
         "; it must be the number of tokens to be added");
  auto *group = new (self.blocks.allocate(sizeof(Group))) Group(size);
  if (size == 0)
    group->completion.complete(false);
  return group;
}

void destroy(Thread &self, Object *object) {
  if (object->kind == Kind::Group) {
    auto *group = static_cast<Group *>(object);
    return settle(self, group, group->added.load(std::memory_order_relaxed));
  }
  if (object->kind == Kind::Value) {
    auto *value = static_cast<Value *>(object);
    if (value->storage != &value->small)
      freeStorage(self, value->storage, value->small.largeSize);
  }
  static_assert(sizeof(Token) == sizeof(Value));
  self.blocks.free(object, sizeof(Token));
}

void serveWaiters(Thread &self, Waiter *waiters, bool failed) {
  ReadyList ready;
  collect(self, waiters, failed, ready);
  if (ready.first)
    dispatch(self, ready);
}

int64_t addToGroup(Thread &self, Object *token, Group *group) {
  const int64_t rank = group->added.fetch_add(1, std::memory_order_relaxed);
  if (token->completion.enlistFirst(group))
    return rank;
  Waiter *member = Waiter::create(self, Waiter::Kind::Member, group);
  if (!token->completion.enlist(member)) {
    member->next = nullptr;
    serveWaiters(self, member, token->completion.isFailed());
  }
  return rank;
}

} // namespace gantry::async
