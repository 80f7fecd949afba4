// Defines the interface between profiled code and the profiler. A probe
// describes one instruction of the GPU's code, and a segment is a straight run
// of them. Each thread writes a trace, with one record for each segment that it
// runs. A record is a key (see Cursor), and then a 64-bit word for each branch
// or memory access in the segment.

#ifndef GANTRY_CPU_ABI_PROBES_H
#define GANTRY_CPU_ABI_PROBES_H

#include "cpu/abi/Operations.h"

#include <cstdint>
#include <string>
#include <vector>

namespace gantry::cpu::profile {

/// The memory that an access is to. A Generic address is classified when the
/// kernel runs, by where it points.
enum class Space : uint8_t { Global, Shared, Generic };

/// The kinds of arithmetic that are counted apart.
enum class Unit : uint8_t { Integer, Half, Single, Double, Tensor };

/// A report's names for three kinds of memory that are not modelled.
inline constexpr const char *kLocalMemory = "local memory";
inline constexpr const char *kConstantMemory = "constant memory";
inline constexpr const char *kClusterMemory = "a cluster's shared memory";

/// Describes one instruction of the GPU's code.
struct Probe {
  /// The word of a Branch says which way the thread goes. The word of the kinds
  /// from Load on is an address. A matrix access is ldmatrix or stmatrix.
  enum Kind : uint8_t {
    Plain,
    NotModelled,
    Branch,
    Load,
    Store,
    Atomic,
    MatrixLoad,
    MatrixStore
  };
  /// Says how a NotModelled instruction limits the advice on padding shared
  /// buffers: not at all, to multiples of 16 bytes, or to no padding.
  enum Layout : uint8_t { Any, Aligned16, Fixed };

  Kind kind = Plain;
  Space space = Space::Generic;
  Unit unit = Unit::Integer;
  Layout layout = Any;
  /// How many bytes each lane moves, and how many operations it does.
  uint32_t bytes = 0, operations = 0;
  /// These two index ProbeTable::names. Only a NotModelled probe has a name.
  uint32_t name = 0, file = 0;
  /// With no file, the line is that of the PTX, or zero.
  uint32_t line = 0, column = 0;

  bool hasWord() const { return kind >= Branch; }
  bool isMatrix() const { return kind >= MatrixLoad; }
  bool isLoad() const { return kind == Load || kind == MatrixLoad; }
};

/// A run of code with no branch and no call. It has `count` probes from `first`
/// on, of which the first `words` each add a word to the record.
struct Segment {
  uint32_t first, count, words;
};

struct ProbeTable {
  std::vector<Probe> probes;
  /// A function's segments are in the order in which a warp passes them.
  std::vector<Segment> segments;
  std::vector<std::string> names = {""};
  std::vector<simt::SharedBuffer> buffers;
  /// The names of the globals in constant memory.
  std::vector<std::string> constants;
  /// The most words that a thread writes between two tests of Cursor::limit.
  size_t slackWords = 0;
};

/// The part of a thread's trace that compiled code uses. A record's key is its
/// segment's number less `depth`, so that of two threads, the one with the
/// lower key is the one that is behind.
struct Cursor {
  int64_t *next;
  /// Once `next` is past this, the code calls kMakeRoomSymbol.
  int64_t *limit;
  /// Each call that the thread is in adds kDepthStep.
  int64_t depth;
};
inline constexpr int64_t kDepthStep = int64_t{1} << 32;

/// ptr (): the running thread's Cursor.
inline constexpr const char *kCursorSymbol = "profile.cursor";
/// void (): lets other threads run until the running thread's trace has room.
inline constexpr const char *kMakeRoomSymbol = "profile.make_room";

} // namespace gantry::cpu::profile

#endif // GANTRY_CPU_ABI_PROBES_H
