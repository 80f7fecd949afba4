// Declares the passes that turn a kernel in the SIMT form into vectorised
// loops, in the order in which they run. Each throws an Error that says what in
// the kernel it cannot handle.
//
// A block's threads are cut into gangs. "Gang" is ISPC's term for the threads
// that run together, one in each lane of a SIMD vector. There are three stages:
//
// - The kernel becomes a single function for one thread.
// - Whole-function vectorisation turns that into a function for one gang.
// - Loop fission at the barriers puts it inside loops over the gangs and the
//   blocks. A gang runs from one barrier to the next, which is called a turn,
//   and records where to resume. PoCL calls this scheme continuation-based
//   synchronisation.
//
// That schedule is fixed, so it cannot serve warps that wait for each other at
// named barriers or mbarriers, or by spinning. For such a kernel each gang is
// one warp, and the third stage leaves its waits as calls of the fiber
// executor.

#ifndef GANTRY_CPU_COMPILER_LOOPS_PASSES_H
#define GANTRY_CPU_COMPILER_LOOPS_PASSES_H

#include "cpu/abi/Loops.h"
#include "cpu/compiler/simt/Builder.h"
#include "runtime/support/Error.h"

namespace gantry::cpu::loops {

/// The parameters of a thread's function, and of a gang's. The first four are
/// those of Code::run, except that Private points to the gang's own part.
/// BlockId and GridSize are each followed by their y and z.
enum Input : unsigned {
  Arguments,
  ProgressRecord,
  Shared,
  Private,
  BlockId,
  GridSize = BlockId + 3,
  Gang = GridSize + 3,
  Lane
};

using simt::operationOf;

inline bool isBarrier(const llvm::Value &value) {
  return operationOf(value) == simt::Op::Barrier;
}
/// Whether the value is a barrier of any kind, or another wait for other warps.
inline bool isWait(const llvm::Value &value) {
  return isBarrier(value) || operationOf(value) == simt::Op::NamedBarrier ||
         simt::isMarked(value, simt::kWaitsAsWarp);
}
/// Whether the value is a call of Op::Shuffle, Ballot, Reduce, Collective or
/// Converge.
bool isWarpOperation(const llvm::Value &value);
/// Whether the instruction can run only on a fiber.
bool needsFiber(const llvm::Instruction &instruction);

/// Reduces the module to a single function, which runs one thread of the kernel
/// and has all its calls inlined. Returns that function.
llvm::Function &flatten(llvm::Module &module, const Kernel &kernel);

/// Replaces the thread's ids and shared-memory addresses by arithmetic on its
/// Input parameters. The block's shape becomes constant.
void bindInputs(llvm::Function &thread, const Kernel &kernel,
                const Gangs &gangs);

/// Makes a failed assertion or a trap report which thread it is in, and then
/// return. Op::Exit becomes a plain return.
void bindFailures(llvm::Function &thread, const Gangs &gangs);

/// Replaces each phi and select of a structure or an array by one for each
/// field.
void splitAggregates(llvm::Function &thread);

/// An mbarrier wait may name its phase by the token of an arrival. This makes
/// the lanes that wait together all wait for the latest of their phases, so
/// that one call serves the warp. The phases differ only if more threads have
/// arrived than the mbarrier counts.
void unifyTokens(llvm::Function &thread);

/// Inserts Op::Spin, which lets other warps run, in each loop that may wait for
/// another thread. Returns whether there is such a loop, in which case each
/// warp must run on a fiber.
bool markSpinLoops(llvm::Function &thread);

/// Replaces the allocas by addresses in the Private input, with a copy for each
/// lane. Returns how many bytes one gang needs.
size_t placePrivateMemory(llvm::Function &thread, unsigned width);

/// Whether the address is known to be in shared or private memory. Only the
/// host thread that runs the block can reach those.
bool isLocal(const llvm::Value *address);

/// Makes atomic and volatile loads and stores of such addresses plain. It marks
/// atomic updates of them as single-threaded, and `widen` later makes those
/// plain too.
void relaxLocalAccesses(llvm::Function &thread);

/// Thrown when a kernel cannot be vectorised, but could run as loops with gangs
/// of one thread.
struct NeedsSingleThreads : Error {
  using Error::Error;
};

/// Vectorises a thread's function, and replaces it by the gang's function that
/// it returns. Barriers remain as calls, whose argument is now the number of
/// lanes that set the flag.
llvm::Function &widen(llvm::Function &thread, const Gangs &gangs);

/// Makes a gang prefetch the rows of global memory that it will access in a
/// later block.
void prefetchRows(llvm::Function &gang);

/// Adds a barrier to each iteration of a grid-stride loop, so that the gangs of
/// many blocks take turns and sweep through memory together. It applies only to
/// a kernel with no barrier and no shared or private memory. Returns how many
/// blocks are to run at once.
unsigned interleaveBlocks(llvm::Function &gang, const Gangs &gangs);

/// Splits a gang's function at its barriers, and wraps it in the loops over
/// gangs and blocks. Returns the function for Code::run, which replaces it, and
/// fills in the memory sizes of `code`.
llvm::Function &splitAtBarriers(llvm::Function &gang, size_t privateBytes,
                                Code &code);

/// Takes the place of interleaveBlocks and splitAtBarriers when each warp runs
/// on a fiber. Returns the function for Code::runWarp, which replaces the
/// gang's.
llvm::Function &addWarpEntry(llvm::Function &gang, size_t privateBytes);

} // namespace gantry::cpu::loops

#endif // GANTRY_CPU_COMPILER_LOOPS_PASSES_H
