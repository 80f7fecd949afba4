// Puts faults into words, so that every executor reports them alike.

#ifndef GANTRY_CPU_EXEC_COMMON_FAULTS_H
#define GANTRY_CPU_EXEC_COMMON_FAULTS_H

#include "cpu/exec/common/Launch.h"
#include "runtime/support/process/CrashGuard.h"

namespace gantry::cpu {

/// Returns the coordinates of the nth block of a grid, or of the nth thread of
/// a block. The x coordinate varies fastest.
inline Dim3 coordinatesOf(uint64_t number, Dim3 size) {
  const uint64_t row = number / size[0];
  return {static_cast<uint32_t>(number % size[0]),
          static_cast<uint32_t>(row % size[1]),
          static_cast<uint32_t>(row / size[1])};
}

/// The inverse of coordinatesOf.
inline uint64_t numberOf(Dim3 place, Dim3 size) {
  return (uint64_t{place[2]} * size[1] + place[1]) * size[0] + place[0];
}

/// Names a thread as CUDA does: "block: [0,0,0], thread: [1,0,0]".
std::string describeThread(Dim3 block, Dim3 thread);

/// Returns `first`, a thread's name, followed by " or one of the next N" unless
/// `others` is zero. Vectorised code may not know which lane has faulted.
std::string orOneOfNext(const std::string &first, unsigned others);

/// Returns the fault for a signal that was caught in a kernel. Its message does
/// not yet name the kernel or the thread.
Fault describeCrash(const Crash &crash);
/// Likewise for vectorised code, whose only trap instruction is for a deadlock.
Fault describeCrashOfGang(const Crash &crash);

/// Makes a fault whose message is "'kernel', where: what".
Fault faultIn(const Kernel &kernel, Fault::Kind kind, std::string_view where,
              std::string_view what);

/// Prints a failed assertion to stderr in the words of NVIDIA's driver, which
/// programs' tests match. Returns the text for the fault's message.
std::string reportAssertion(std::string_view where, const char *message,
                            const char *file, uint32_t line,
                            const char *function);

} // namespace gantry::cpu

#endif // GANTRY_CPU_EXEC_COMMON_FAULTS_H
