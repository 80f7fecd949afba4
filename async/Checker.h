// The checks of GANTRY_CHECK=1. The checker keeps its own account of every
// object, wait and task, and holds a reference to each object so that its
// address is not soon reused.
//
// A function that returns bool reports misuse through reportError and then
// returns false, and the call is skipped. `call` names the entry point.

#ifndef GANTRY_ASYNC_CHECKER_H
#define GANTRY_ASYNC_CHECKER_H

#include "async/Objects.h"

namespace gantry::async::checker {

/// `size` is a group's.
void created(Object *object, int64_t size = 0);

bool mayUse(const char *call, void *object, Kind kind);
bool mayAddRef(const char *call, void *object, int64_t count);
bool mayDropRef(const char *call, void *object, int64_t count);
bool mayComplete(const char *call, void *object, Kind kind, bool failed);
bool mayAddToGroup(const char *call, void *token, void *group);

/// These check the call and make it, noting who waits on what.
void execute(Thread &self, void *handle, Resume resume);
void await(const char *call, Thread &self, void *object, Kind kind);
void continueAfter(const char *call, Thread &self, void *object, Kind kind,
                   void *handle, Resume resume);
void drainLastEngine(Thread &self);

/// Whether a thread is in await() or drainLastEngine().
bool anyoneWaits();

/// For the monitor, once a tick. `moving` says that tasks ran or can run.
void lookForDeadlock(bool moving);

/// Warns of the live objects that it has not warned of before.
void reportLeaks();

extern Mutex mutex;
void resetInChild();

} // namespace gantry::async::checker

#endif // GANTRY_ASYNC_CHECKER_H
