// Puts tasks and blocking awaits on the timeline of GANTRY_TRACE.

#ifndef GANTRY_ASYNC_TIMELINE_H
#define GANTRY_ASYNC_TIMELINE_H

#include "async/Objects.h"

namespace gantry::async::timeline {

/// Calls resume(handle), as a slice if there is a timeline.
void run(void *handle, Resume resume, bool isContinuation);

/// For a run that is traced, checked or both. They take the arguments of the
/// checker's functions, and call those if it is checked.
void execute(Thread &self, void *handle, Resume resume);
void await(const char *call, Thread &self, void *object, Kind kind);
void continueAfter(const char *call, Thread &self, void *object, Kind kind,
                   void *handle, Resume resume);

} // namespace gantry::async::timeline

#endif // GANTRY_ASYNC_TIMELINE_H
