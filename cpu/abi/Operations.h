// The vendor-neutral operations that a front end leaves in a kernel, and that
// an executor provides.

#ifndef GANTRY_CPU_ABI_OPERATIONS_H
#define GANTRY_CPU_ABI_OPERATIONS_H

#include <array>
#include <bit>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace gantry::cpu::simt {

inline constexpr unsigned kMinWarpSize = 32, kMaxWarpSize = 64;
inline constexpr unsigned kNamedBarriers = 16;
inline constexpr unsigned kMaxThreadsPerBlock = 1024, kMaxClusterBlocks = 8;
/// These are sm_90's limits on a block's static shared memory, and on its
/// static and dynamic shared memory together.
inline constexpr unsigned kMaxStaticSharedBytes = 48 * 1024;
inline constexpr unsigned kMaxSharedBytes = 227 * 1024;
/// The alignment of dynamic shared memory, which is the largest that a kernel
/// can count on.
inline constexpr unsigned kDynamicSharedAlignment = 1024;
inline constexpr unsigned kMaxPrivateBytes = 512 * 1024;

/// Bit n is lane n.
using LaneMask = uint64_t;

/// Calls `visit` with the number of each lane in the mask, the lowest first.
template <typename Visit>
void forEachLane(LaneMask lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1)
    visit(std::countr_zero(lanes));
}

/// A static shared variable, and the kernels that use it. Other kernels may
/// have another buffer at its offset.
struct SharedBuffer {
  std::string name;
  size_t offset, bytes;
  std::vector<std::string> kernels = {};
};

/// The values that Op::Id reads. Each of the first four is an x, and is
/// followed by its y and z.
enum Id : uint32_t {
  ThreadId = 0,
  BlockSize = 3,
  BlockId = 6,
  GridSize = 9,
  Lane = 12,
  Warp,
  IdCount
};

enum class Reduction : uint32_t { Add, And, Or, Xor, Min, Max, UMin, UMax };

/// A host function that computes an operation for a whole warp, in place. Word
/// n of lane l is `words[n * warpSize + l]`. The words of a lane that is not in
/// `lanes` are undefined.
using CollectiveFunction = void (*)(const void *argument, uint32_t *words,
                                    LaneMask lanes);
inline constexpr unsigned kMaxCollectiveWords = 136;

/// An operation is a call of the function "simt.<name>". Threads that have
/// ended, or that the block does not have, are never waited for.
enum class Op {
  /// i32 (Id)
  Id,
  /// ptr (i32 dynamic): the block's static or dynamic shared memory.
  Shared,
  /// i32 (i32 flag): waits for the block; gives the sum of the flags, which
  /// are 0 or 1 for a thread.
  Barrier,
  /// i32 (i32 id, i32 threads, i32 flag, i32 waits): likewise for one of
  /// kNamedBarriers, which opens once whole warps that add up to `threads` have
  /// arrived, or the whole block if that is 0. If `waits` is 0, the thread
  /// arrives and goes on.
  NamedBarrier,
  /// i32 (i64 mask, i32 value, i32 lane): waits for the lanes in the mask;
  /// gives that lane's value, or the caller's own if that lane takes no part.
  Shuffle,
  /// i64 (i64 mask, i32 flag): likewise; gives the lanes that set the flag.
  Ballot,
  /// i32 (i64 mask, i32 value, Reduction)
  Reduce,
  /// void (i64 mask, ptr CollectiveFunction, ptr argument, ptr words, i32
  /// inputs, i32 outputs): likewise; then the function runs once, on the first
  /// `inputs` words of each lane, and replaces the first `outputs`.
  Collective,
  /// i64 (i32 site): a reconvergence point, numbered `site`. It lets the warp's
  /// other lanes catch up, and gives those that are at the same site.
  Converge,
  /// void (i32 site): lets the block's other threads catch up. Once none can
  /// run, those at the lowest site go on first. Yield and Converge number their
  /// sites in one sequence.
  Yield,
  /// i32 (ptr format, ptr arguments), each argument naturally aligned.
  Printf,
  /// void (ptr message, ptr file, i32 line, ptr function): ends the thread.
  AssertFail,
  /// void (): ends the thread.
  Exit,
  /// void (): lets other threads run, since this one may be spinning on one of
  /// them.
  Spin,
  /// void (i64 bytes): faults unless the stack has room for that much more.
  CheckStack,
  /// ptr (): the calling thread's ThreadState. Only the executor's own lowering
  /// emits it.
  Thread,
};

/// A front end may call further host functions that need the thread's fiber.
/// Their names begin with this.
inline constexpr const char *kFiberCallPrefix = "fiber.";

struct OpInfo {
  const char *name;
  /// The result, then the parameters: v void, i i32, l i64, p ptr.
  const char *signature;
};

constexpr OpInfo infoOf(Op op) {
  constexpr OpInfo table[] = {
      {"simt.id", "ii"},          {"simt.shared", "pi"},
      {"simt.barrier", "ii"},     {"simt.named_barrier", "iiiii"},
      {"simt.shuffle", "ilii"},   {"simt.ballot", "lli"},
      {"simt.reduce", "ilii"},    {"simt.collective", "vlpppii"},
      {"simt.converge", "li"},    {"simt.yield", "vi"},
      {"simt.printf", "ipp"},     {"simt.assert_fail", "vppip"},
      {"simt.exit", "v"},         {"simt.spin", "v"},
      {"simt.check_stack", "vl"}, {"simt.thread", "p"}};
  return table[static_cast<int>(op)];
}

struct ThreadState {
  /// The start of the block's static shared memory, and that of its dynamic
  /// shared memory.
  void *shared[2];
  uint32_t ids[IdCount];
};

/// Host functions, by the name that a module calls them.
using HostSymbols = std::map<std::string, void *>;

/// What a kernel requires of the thread block clusters that it is launched
/// with.
struct ClusterAttributes {
  /// The size of a cluster in blocks, or zeros if the launch may choose it.
  std::array<uint32_t, 3> size = {};
  bool isRequired = false;
};

} // namespace gantry::cpu::simt

#endif // GANTRY_CPU_ABI_OPERATIONS_H
