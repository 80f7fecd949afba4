// Describes a kernel that is compiled as vectorised loops over the threads of
// one shape of block, and how the executor calls it.
//
// The block's threads are grouped into gangs. A gang's threads are the lanes of
// vectors, and the gangs take turns from one barrier to the next. If a kernel
// waits in other ways too, each gang is one warp and gets a fiber.

#ifndef GANTRY_CPU_ABI_LOOPS_H
#define GANTRY_CPU_ABI_LOOPS_H

#include "cpu/abi/Program.h"

namespace gantry::cpu::loops {

/// Says how a block is divided into gangs. Its threads, in the order of their
/// ids, are cut into rows, and each row into gangs.
struct Gangs {
  Dim3 block;
  /// The number of lanes in a gang, which is a power of two up to 64.
  unsigned width;
  /// The number of threads in a row, which is either the block's x size or the
  /// whole block. A row's last gang may be partial.
  unsigned rowLength;

  unsigned threads() const { return block[0] * block[1] * block[2]; }
  unsigned perRow() const { return (rowLength + width - 1) / width; }
  unsigned count() const { return threads() / rowLength * perRow(); }
};

/// Tells the code to run the blocks from `block` up to `endX`, along x, and
/// records how far it has got.
struct Progress {
  Dim3 grid, block;
  uint32_t endX;
  /// The gang of `block` that is running.
  uint32_t gang;
};

/// Inactive lanes may read and rewrite this much on each side of shared and
/// private memory.
inline constexpr size_t kSlackBytes = 4096;

/// The code calls these two symbols for a failed assertion and for a trap. A
/// warp on a fiber passes null for the Progress.
///
/// void (ptr Progress, i32 thread, ptr message, ptr file, i32 line, ptr
/// function)
inline constexpr const char *kAssertSymbol = "loops.assert_fail";
/// void (ptr Progress, i32 thread)
inline constexpr const char *kTrapSymbol = "loops.trap";

struct Code {
  Gangs gangs;
  /// `saved` holds the values that live across barriers.
  void (*run)(const void *arguments, Progress *progress, void *shared,
              void *privates, void *saved) = nullptr;
  size_t privateBytes = 0, savedBytes = 0;
  /// Code for warps on fibers has this in place of `run`. It runs one warp, and
  /// needs `frameBytes` of stack.
  void (*runWarp)(const void *arguments) = nullptr;
  size_t frameBytes = 0;
  /// How many blocks the code interleaves. It is slower if one call is given
  /// fewer.
  unsigned blocksAtOnce = 1;
  /// Why the gangs are single threads, if they could have been wider.
  std::string whyNarrow = {};
  std::shared_ptr<void> owner = {};
};

} // namespace gantry::cpu::loops

#endif // GANTRY_CPU_ABI_LOOPS_H
