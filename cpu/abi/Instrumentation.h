// What instrumented code and the checks that it calls agree on.

#ifndef GANTRY_CPU_ABI_INSTRUMENTATION_H
#define GANTRY_CPU_ABI_INSTRUMENTATION_H

#include "cpu/abi/Operations.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

namespace gantry::cpu::check {

/// Volatile accesses count as atomic.
enum class Access : uint8_t {
  Read,
  Write,
  AtomicRead,
  AtomicWrite,
  /// An atomic read and write whose result is not used.
  Update,
  /// One whose result is.
  Exchange,
};

constexpr bool isAtomic(Access access) { return access >= Access::AtomicRead; }
constexpr bool reads(Access access) {
  return access != Access::Write && access != Access::AtomicWrite;
}
constexpr bool writes(Access access) {
  return access != Access::Read && access != Access::AtomicRead;
}
/// Whether a thread can learn through it what another has done.
constexpr bool acquires(Access access) {
  return access == Access::AtomicRead || access == Access::Exchange;
}

/// The threads with which an atomic or a fence synchronises. One launch has no
/// thread outside its device.
enum class Scope : uint8_t { Warp, Block, Cluster, Device };
inline constexpr unsigned kScopes = 4;

/// A place in the code. Site 0 is nowhere.
struct Site {
  enum Kind : uint8_t {
    Plain,
    /// All of a block's threads must reach it.
    BlockBarrier,
    /// All of a warp's lanes must reach it together.
    WholeWarp,
    Shuffle,
    /// ld.global.nc, whose cache does not see the launch's writes.
    ReadOnlyLoad,
    /// The rest are asynchronous: wgmma, cp.async, and the bulk copies to and
    /// from workgroup memory.
    Product,
    AsyncCopy,
    BulkLoad,
    BulkStore
  };

  /// "file:line:column", or empty with no debug information.
  std::string line = {};
  Kind kind = Plain;
  /// These are for an atomic access or a fence.
  Scope scope = Scope::Device;
  bool acquires = false, releases = false;
  /// An atomic, an arrival or a wait says that it orders nothing by itself. A
  /// volatile access does not say so. A block's barrier says it only of global
  /// memory.
  bool isRelaxed = false;
  /// An atomic store, unlike an exchange, does not pass on what others have
  /// released at its address.
  bool isStore = false;
};

/// An instruction that has no effect unless the run is checked. It has one
/// integer operand.
enum class Note : uint32_t {
  /// For the waits among these six, it is how many groups are left pending.
  FenceProducts,
  CommitProducts,
  WaitForProducts,
  CommitStores,
  WaitForStoreReads,
  WaitForStores,
  AsyncProxyFence,
  TensorMapRelease,
  /// The acquire. The operand is the map's address.
  TensorMapFence,
  /// The address of a row of a matrix, or the bytes from one row to the next.
  MatrixRow,
  MatrixStride,
  /// A value that must be the same in all the lanes of the warp.
  Uniform,
};

/// Static workgroup buffer n is moved up by n + 1 windows, so that an overrun
/// meets no other. The dynamic memory has window 0.
inline constexpr size_t kWindowBytes = 1 << 20;
/// Each module global is followed by this many bytes that belong to nothing.
inline constexpr size_t kGlobalRedzoneBytes = 256;

/// What the checks know of a module.
struct ModuleInfo {
  struct SharedBuffer {
    std::string name;
    /// Where an unchecked run has it.
    size_t offset, bytes;
    /// Those that use it. Others may have another buffer at its offset.
    std::vector<std::string> kernels = {};
  };
  struct Global {
    std::string name;
    size_t bytes;
    bool isConstant;
  };

  std::vector<Site> sites = {{}};
  std::vector<SharedBuffer> sharedBuffers;
  std::vector<Global> globals;
  /// What the marks of private arrays add to a thread's stack.
  size_t privateShadowBytes = 0;
  bool hasSharedMemory = false;
  /// Some access observes, so atomics may order threads.
  bool hasAcquires = false;
  /// Some atomic or fence releases.
  bool hasReleases = false;
  /// The size of the narrowest atomic access, up to 4. Each piece of this size
  /// in a wider load or store may be a flag of its own.
  uint32_t flagBytes = 4;
  /// By Scope, whether any atomic or fence has it.
  std::array<bool, kScopes> scopes = {};
  /// Keeps the globals in the table of buffers.
  std::shared_ptr<void> registration;
};

/// The part of a thread's state that compiled code writes.
struct ThreadRecord {
  /// The barrier or other wait that the thread is at, in ModuleInfo::sites.
  uint32_t waitSite;
  /// Before a shuffle, these get the shadow of the thread's value and the lane
  /// that it reads. Afterwards the first has the shadow of the result.
  uint32_t shadow, sourceLane;
};

/// Compilers move loads to where the program has none, and widen them, so a bad
/// read counts only once its value is used. Until then the value has an origin,
/// which is the read's site. The origin has this bit too, unless the only fault
/// is that some of the bytes were never written.
inline constexpr uint32_t kFullyPoisoned = 1U << 31;
/// In a mask of an access's bytes, the last bit stands for all the rest.
inline constexpr size_t kLastMaskBit = 31;

constexpr uint32_t maskOf(size_t offset, size_t bytes) {
  return (uint64_t{2} << std::min(offset + bytes - 1, kLastMaskBit)) -
         (uint64_t{1} << std::min(offset, kLastMaskBit));
}

/// The functions that instrumented code calls. All but Thread take the
/// ThreadRecord first, which is left out below.
enum class Call {
  /// i64 (ptr, i64 bytes, i32 site, i32 alignment - 1), one for each Access.
  /// Gives zero, or an origin with a mask of its bytes above it, which for a
  /// race has every bit.
  Read,
  Write,
  AtomicRead,
  AtomicWrite,
  Update,
  Exchange,
  /// A Read that the program may not have asked for, so no write races with it.
  SpeculativeRead,
  /// i64 (i32 isComputed): the thread has issued a wgmma. Gives a ticket, which
  /// is greater than those before it. The flag says that the accumulator is
  /// neither constant nor an earlier wgmma's.
  Product,
  /// i64 (ptr, i64 bytes, i32 site, ptr marks, ptr array, i64 arrayBytes): a
  /// Read of private bytes of which some are marked as never written.
  ReadPoisoned,
  /// ptr (): the running thread's ThreadRecord.
  Thread,
  /// void (i32 origin): returns only if the run goes on after a race.
  Report,
  /// void (i32 origin): returns unless the origin is a race.
  ReportRace,
  /// void (i32 lanes): comes after a Copy, and after a Write that gave anything
  /// but
  /// zero. If the write races, it reports that unless the write has changed
  /// nothing, or the other is the same instruction's in a lane whose number
  /// differs only in the bits `lanes`.
  AfterWrite,
  /// void (ptr, i32 bytes, i32 site, i32 Access): comes after each atomic
  /// access. A compare-and-swap that has failed is an AtomicRead.
  AfterAtomic,
  /// void (i32 site)
  Fence,
  /// void (i64 ticket, i32 site): the thread uses the accumulator of that
  /// wgmma, or of none if the ticket is zero.
  UseProduct,
  /// void (ptr, i32 mask): these bytes were copied from ones never written.
  Poison,
  /// void (ptr to, ptr from, i64 bytes, i32 site, i32 alignment - 1,
  /// ptr toMarks, ptr fromMarks): the last two may be null.
  Copy,
  /// void (ptr, i64 bytes, i32 site, i32 Access, ptr array, i64 arrayBytes): an
  /// access leaves its private array. Does not return.
  Overrun,
  /// void (i32 site, i32 isFirst, i64 hash): begins a turn of a loop whose
  /// state is only what the hash covers and what its atomics read.
  PollIteration,
};

inline std::string nameOf(Call call) {
  return "check." + std::to_string(static_cast<int>(call));
}

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_ABI_INSTRUMENTATION_H
