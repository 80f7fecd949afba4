// Defines the interface between the instrumented code of a checked run and the
// checks that it calls, which look for races, bad addresses and uses of
// uninitialised memory.

#ifndef GANTRY_CPU_ABI_INSTRUMENTATION_H
#define GANTRY_CPU_ABI_INSTRUMENTATION_H

#include "cpu/abi/Operations.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

namespace gantry::cpu::check {

/// The kinds of memory access. Volatile accesses count as atomic.
enum class Access : uint8_t {
  Read,
  Write,
  AtomicRead,
  AtomicWrite,
  /// An atomic read-modify-write whose result is not used.
  Update,
  /// An atomic read-modify-write whose result is used.
  Exchange,
};

constexpr bool isAtomic(Access access) { return access >= Access::AtomicRead; }
constexpr bool reads(Access access) {
  return access != Access::Write && access != Access::AtomicWrite;
}
constexpr bool writes(Access access) {
  return access != Access::Read && access != Access::AtomicRead;
}
/// Whether the thread uses a value that it reads atomically, and so may
/// synchronise with the writer.
constexpr bool acquires(Access access) {
  return access == Access::AtomicRead || access == Access::Exchange;
}

/// The threads with which an atomic or a fence synchronises. System scope
/// counts as Device, since a launch runs on one device.
enum class Scope : uint8_t { Warp, Block, Cluster, Device };
inline constexpr unsigned kScopes = 4;

/// An instruction that the checks can name in a report. Code refers to it by
/// its index in ModuleInfo::sites, where 0 means no site.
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
    Wgmma,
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
  /// Whether an atomic, a barrier arrival or a wait is relaxed, and so orders
  /// no memory without a fence. A volatile access does not count as relaxed. A
  /// block's barrier that is relaxed still orders workgroup memory.
  bool isRelaxed = false;
  /// Whether it is an atomic store. Unlike a read-modify-write, a store ends
  /// the release sequence at its address.
  bool isStore = false;
};

/// An event that a kernel tells the checks of, and that an unchecked run omits.
/// Each has one integer operand.
enum class Note : uint32_t {
  /// These six are wgmma's fence, commit_group and wait_group, and then
  /// cp.async.bulk's commit_group, wait_group.read and wait_group. A wait's
  /// operand is how many groups may stay pending.
  WgmmaFence,
  WgmmaCommit,
  WgmmaWait,
  CommitStores,
  WaitForStoreReads,
  WaitForStores,
  AsyncProxyFence,
  TensorMapRelease,
  /// The acquire form of fence.proxy.tensormap. The operand is the map's
  /// address.
  TensorMapAcquire,
  /// The operands of these two are the address of a matrix's row, and the bytes
  /// from one row to the next. Both must be aligned.
  MatrixRow,
  MatrixStride,
  /// The operand must be the same in all the lanes of the warp.
  Uniform,
};

/// A checked run gives each workgroup buffer its own window of addresses, of
/// this size, so that an overrun reaches no other buffer. The dynamic memory
/// has window 0, and static buffer n has window n + 1.
inline constexpr size_t kWindowBytes = 1 << 20;
/// Each global of a module is followed by a redzone of this size, as in
/// AddressSanitizer.
inline constexpr size_t kGlobalRedzoneBytes = 256;

/// What the checks know of a module.
struct ModuleInfo {
  struct Global {
    std::string name;
    size_t bytes;
    bool isConstant;
  };

  std::vector<Site> sites = {{}};
  /// Their offsets are those that they have in an unchecked run.
  std::vector<simt::SharedBuffer> sharedBuffers;
  std::vector<Global> globals;
  /// How many bytes the shadows of private arrays add to a thread's stack.
  size_t privateShadowBytes = 0;
  bool hasSharedMemory = false;
  /// Whether any thread may acquire through an atomic read or a relaxed barrier
  /// operation. If none can, atomics and fences order nothing.
  bool hasAcquires = false;
  /// Whether any atomic or fence has release semantics.
  bool hasReleases = false;
  /// The size of the narrowest atomic access, up to 4. Each piece of this size
  /// in a wider load or store may be a flag of its own.
  uint32_t flagBytes = 4;
  /// For each Scope, whether any atomic or fence has it.
  std::array<bool, kScopes> scopes = {};
  /// Keeps the globals in the checker's table of valid memory while it lives.
  std::shared_ptr<void> registration;
};

/// The part of a thread's state that compiled code writes.
struct ThreadRecord {
  /// The site of the barrier, warp operation or other call of the executor that
  /// the thread has last reached.
  uint32_t waitSite;
  /// Before a shuffle, the code stores here the shadow of the thread's value
  /// and the lane that it reads. Afterwards `shadow` holds that of the result.
  uint32_t shadow, sourceLane;
};

/// Compilers hoist and widen loads, so a bad read is reported only once its
/// value is used. Until then the value carries an origin, as in
/// MemorySanitizer, which is the read's site. The origin also has this bit,
/// unless the only fault is that some of the bytes were never written.
inline constexpr uint32_t kFullyPoisoned = 1U << 31;
/// A byte mask has a bit for each byte of an access. This last bit stands for
/// its own byte and all later ones.
inline constexpr size_t kLastMaskBit = 31;

constexpr uint32_t maskOf(size_t offset, size_t bytes) {
  return (uint64_t{2} << std::min(offset + bytes - 1, kLastMaskBit)) -
         (uint64_t{1} << std::min(offset, kLastMaskBit));
}

/// The functions that instrumented code calls. All but Thread take the
/// ThreadRecord first, which is left out below.
enum class Call {
  /// i64 (ptr, i64 bytes, i32 site, i32 alignment - 1): checks an access. There
  /// is one for each Access. For a faulty access it returns an origin in the
  /// low half, and in the high half a mask of the bad bytes, which is all ones
  /// for a race. It returns zero if there is nothing more to do.
  Read,
  Write,
  AtomicRead,
  AtomicWrite,
  Update,
  Exchange,
  /// A Read that the compiler may have speculated. It is not recorded, so no
  /// later write races with it.
  SpeculativeRead,
  /// i64 (i32 isComputed): the thread has issued a wgmma. Returns a ticket for
  /// UseAccumulator, which is greater than all earlier ones. The flag says that
  /// the
  /// accumulator is neither constant nor an earlier wgmma's.
  Wgmma,
  /// i64 (ptr, i64 bytes, i32 site, ptr shadow, ptr array, i64 arrayBytes): a
  /// Read from a private array whose shadow says that some of the bytes were
  /// never written.
  ReadPoisoned,
  /// ptr (): the running thread's ThreadRecord.
  Thread,
  /// void (i32 origin): reports the bad read behind a value that is being used.
  /// It returns only if the run goes on after a race.
  Report,
  /// void (i32 origin): the same, but it does nothing unless the read was a
  /// race.
  ReportRace,
  /// void (i32 lanes): follows each Copy, and each Write that returned nonzero.
  /// It reports the write's race, if it had one, unless the write changed
  /// nothing. It also excuses a race with the same instruction in a lane whose
  /// number differs only in the bits `lanes`, since such lanes store the same
  /// sum.
  AfterWrite,
  /// void (ptr, i32 bytes, i32 site, i32 Access): comes after each atomic
  /// access. A compare-and-swap that has failed is an AtomicRead.
  AfterAtomic,
  /// void (i32 site)
  Fence,
  /// void (i64 ticket, i32 site): the thread uses the accumulator of that
  /// wgmma, or of none if the ticket is zero.
  UseAccumulator,
  /// void (ptr, i32 mask): these bytes were copied from ones never written.
  Poison,
  /// void (ptr to, ptr from, i64 bytes, i32 site, i32 alignment - 1, ptr
  /// toShadow, ptr fromShadow): checks a memcpy or a memmove. The shadows are
  /// those of private arrays, and may be null.
  Copy,
  /// void (ptr, i64 bytes, i32 site, i32 Access, ptr array, i64 arrayBytes): an
  /// access leaves its private array. Does not return.
  Overrun,
  /// void (i32 site, i32 isFirst, i64 hash): begins an iteration of a loop that
  /// may be spinning. The loop's only state is the values that `hash` covers
  /// and the memory that it accesses atomically.
  PollIteration,
};

inline std::string nameOf(Call call) {
  return "check." + std::to_string(static_cast<int>(call));
}

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_ABI_INSTRUMENTATION_H
