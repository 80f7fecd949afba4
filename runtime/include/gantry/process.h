/* Defines the state that all Gantry libraries in a process share. Each library
 * has its own copy of Gantry's code, so anything that must exist only once is
 * here. */

#ifndef GANTRY_PROCESS_H
#define GANTRY_PROCESS_H

#include "gantry/control.h"

#include <stdint.h>

/* The structure starts as all zeros. Its layout is ABI, because libraries of
 * different releases may share it: the size is 256 bytes, and no field may
 * move. A new field takes the first slot of `reserved`. Only the first two
 * fields are for embedders, and the rest are private to Gantry. */
struct GantryProcess {
  /* If it is set, this receives each error in place of GANTRY_ON_ERROR, on the
   * failing thread. gantrySetErrorHandler sets both fields; they may be set
   * directly while no other thread is in Gantry. */
  void (*errorHandler)(const char *message, void *context);
  void *errorContext;
  /* Nonzero once a thread has begun to end the process after an error. */
  uintptr_t failing;
  /* The file name of the first GPU wrapper to be used, by which the other one
   * notices that a program mixes them. */
  const char *gpuWrapper;
  /* Nothing uses this slot. It keeps the fields below at their offsets. */
  void *padding;
  /* These six hold the state of control.h. `lock` is a spin lock for the error
   * handler, the last error and the print sink. */
  uintptr_t lock;
  char *lastError;
  uintptr_t errorCount;
  GantryPrintSink printSink;
  void *printContext;
  struct GantryCounterSource *counterSources;
  /* If it is set, the GPU wrappers tell this listener how they order work. The
   * CPU device sets it for a checked run. */
  const struct GantryOrderListener *orderListener;
  /* Waits for the async runtime's tasks. A GPU wrapper calls it at exit, before
   * the driver shuts down, since tasks may use the GPU. */
  void (*finishTasks)(void);
  /* Nonzero once a library has looked for misspelt settings. */
  uintptr_t hasCheckedSettings;
  /* How many calls of programs that asked for checks are running. */
  uintptr_t checkedCalls;
  /* The writer of the file that GANTRY_FINDINGS asks for. */
  const struct GantryFindings *findings;
  void *reserved[15];
  /* The writer of the timeline that GANTRY_TRACE asks for. It has the last
   * slot, after `reserved`, and must stay there. */
  const struct GantryTrace *trace;
};

#ifdef _WIN32
/* Windows' loader merges no symbols, so the libraries agree on one copy. */
GANTRY_EXPORT struct GantryProcess *gantry_process_v1(void);
#define gantry_process_v1 (*gantry_process_v1())
#else
/* Every library defines this with STB_GNU_UNIQUE binding, so the dynamic loader
 * gives them all one copy, under RTLD_LOCAL too. */
GANTRY_EXPORT struct GantryProcess gantry_process_v1;
#endif

#endif /* GANTRY_PROCESS_H */
