// A kernel compiled as loops, for one shape of block, and how it is called.
//
// The block's threads are grouped into gangs. A gang's threads are the lanes of
// vectors, and the gangs take turns from one barrier to the next. If a kernel
// waits in other ways too, each gang is one warp and gets a fiber.

#ifndef GANTRY_CPU_ABI_LOOPS_H
#define GANTRY_CPU_ABI_LOOPS_H

#include "cpu/abi/Program.h"

namespace gantry::cpu::loops {

/// The threads in order of their ids, cut into rows and each row into gangs.
struct Gangs {
  Dim3 block;
  /// A power of two, up to 64.
  unsigned width;
  /// The block's x, or all its threads. A row's last gang may be partial.
  unsigned rowLength;

  unsigned threads() const { return block[0] * block[1] * block[2]; }
  unsigned perRow() const { return (rowLength + width - 1) / width; }
  unsigned count() const { return threads() / rowLength * perRow(); }
};

/// The code runs the blocks from `block` up to `endX`, along x.
struct Progress {
  Dim3 grid, block;
  uint32_t endX;
  /// With `block`, where the code is.
  uint32_t gang;
};

/// Inactive lanes may read and rewrite this much on each side of shared and
/// private memory.
inline constexpr size_t kSlackBytes = 4096;

/// A warp on a fiber passes null for the Progress of these two.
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
  /// Above 1, this many blocks take turns, and are slower if it is given fewer.
  unsigned blocksAtOnce = 1;
  /// Why the gangs are single threads, if they could have been wider.
  std::string whyNarrow = {};
  std::shared_ptr<void> owner = {};
};

} // namespace gantry::cpu::loops

#endif // GANTRY_CPU_ABI_LOOPS_H
