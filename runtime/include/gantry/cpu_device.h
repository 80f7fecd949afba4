/* Declares what libgantry_cpu.so, the CPU device, offers beside the CUDA and
 * HIP APIs. The wrappers use it to recover from faults, and tests to count
 * calls, inject failures and control when work runs. */

#ifndef GANTRY_CPU_DEVICE_H
#define GANTRY_CPU_DEVICE_H

#include "gantry/export.h"

#include <stdint.h>

/* Drops the queued work of each device that has a fault, and makes it usable
 * again. Its memory, modules and streams stay. */
GANTRY_EXPORT void gantryCpuClearFaults(void);

/* If a checked run's finding is the fault of a device, this returns its report,
 * which lasts as long as the process. Otherwise it returns null. */
GANTRY_EXPORT const char *gantryCpuFinding(void);

/* Tells the device that its client is not Gantry's wrapper. Gantry's
 * libcuda.so.1 calls this. The device then prints why calls fail, and a checked
 * run's finding makes the exit status 1. */
GANTRY_EXPORT void gantryCpuServeAsDriver(void);

/* Gives the most shared memory that a block can have, and the number of
 * multiprocessors, for the chip with this number, such as 90 for sm_90. Returns
 * 0 if the device cannot emulate that chip. */
GANTRY_EXPORT int gantryCpuDescribeChip(unsigned number, int *sharedBytes,
                                        int *multiprocessors);

/* Gives what each thread of a kernel in a cubin would use on a GPU. Returns 0
 * if the cubin does not say. */
GANTRY_EXPORT int gantryCpuDescribeCubin(const char *cubin, uint64_t bytes,
                                         const char *kernel, int *registers,
                                         int *localBytes);

/* Writes each profile that is out of date. That is also done at exit. */
GANTRY_EXPORT void gantryCpuWriteProfiles(void);

/* Gives a profile's HTML report the text of a source that is in no file. */
GANTRY_EXPORT void gantryCpuNameSource(const char *name, const char *text,
                                       uint64_t bytes);

/* Makes the profile of a CUfunction that was loaded as PTX take its registers
 * from this cubin, in place of running ptxas. */
GANTRY_EXPORT void gantryCpuProfileWithCubin(void *function, const char *cubin,
                                             uint64_t bytes);

/* Returns the address of a count that grows before each gantryCpuClearFaults. A
 * thread whose work was dropped may see no other sign of that. */
GANTRY_EXPORT const uint64_t *gantryCpuRecoveries(void);

/* Stops the kernels that are running or queued, each of which is then a fault
 * of its device. It does not wait for them, and a signal handler may call it.
 */
GANTRY_EXPORT void gantryCpuInterrupt(void);

/* Returns how often the driver function with this base name has been called, or
 * for a null name, how often any has. */
GANTRY_EXPORT uint64_t gantryCpuCallCount(const char *name);

/* Returns how many objects of a kind the driver holds, or -1 for an unknown
 * kind. The kinds are "streams", "events", "modules", "allocations",
 * "registrations", "graphs" and "sparse objects". */
GANTRY_EXPORT int64_t gantryCpuLiveCount(const char *kind);

/* Makes the `nth` driver call from now, counting from 1, do nothing and return
 * `result`. An `nth` of zero cancels that. */
GANTRY_EXPORT void gantryCpuFailCall(uint64_t nth, int result);

/* Returns the name of the call that was made to fail, or null if that call has
 * not come yet. */
GANTRY_EXPORT const char *gantryCpuFailedCall(void);

/* Work that is given to this CUDA or HIP stream from now on does not start
 * until the stream is released. Null stands for the null stream of every
 * device. A handle that is not a live stream is a fatal error. */
GANTRY_EXPORT void gantryCpuHold(void *stream);

/* Ends every hold that was made with this handle, even if the stream has been
 * destroyed since. */
GANTRY_EXPORT void gantryCpuRelease(void *stream);

/* Overrides GANTRY_CPU_HOLD. While it is on, queued work starts only when a
 * blocking driver call needs it, or needs work that depends on it. A query
 * starts nothing. Turning it off starts all the work of streams that are not
 * held. */
GANTRY_EXPORT void gantryCpuHoldAll(int on);

/* Returns how many host threads are inside a driver call that waits for work
 * which has not finished. */
GANTRY_EXPORT int gantryCpuBlockedThreads(void);

/* Overrides GANTRY_CPU_EXECUTOR for later launches: 0 auto, 1 fibers, 2 loops.
 */
GANTRY_EXPORT void gantryCpuUseExecutor(int executor);

/* Says which executor last ran a CUfunction in blocks of this shape, in the
 * words of GANTRY_CPU_EXPLAIN: "loops, 16 wide", or "fibers: " and the reason.
 * Returns null if none has. */
GANTRY_EXPORT const char *gantryCpuExecutorOf(void *function, unsigned x,
                                              unsigned y, unsigned z);

#endif /* GANTRY_CPU_DEVICE_H */
