// The vendor-neutral operations that a front end leaves in a kernel, and that
// an executor provides.

#ifndef GANTRY_CPU_ABI_OPERATIONS_H
#define GANTRY_CPU_ABI_OPERATIONS_H

#include <array>
#include <cstdint>
#include <map>
#include <string>

namespace gantry::cpu::simt {

inline constexpr unsigned kMinWarpSize = 32, kMaxWarpSize = 64;
inline constexpr unsigned kNamedBarriers = 16;
inline constexpr unsigned kMaxThreadsPerBlock = 1024, kMaxClusterBlocks = 8;
/// As on sm_90: static, and static and dynamic together.
inline constexpr unsigned kMaxStaticSharedBytes = 48 * 1024;
inline constexpr unsigned kMaxSharedBytes = 227 * 1024;
/// The largest that a kernel can count on.
inline constexpr unsigned kDynamicSharedAlignment = 1024;
inline constexpr unsigned kMaxPrivateBytes = 512 * 1024;

/// Bit n is lane n.
using LaneMask = uint64_t;

/// The first four are followed by their y and z.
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

/// Computes for a whole warp, in place. Word n of lane l is at n times the
/// warp's size, plus l. The words of a lane that `lanes` lacks may be anything.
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
  /// kNamedBarriers, which opens once whole warps of that many threads have
  /// come, or for 0 the block. A thread that does not wait only arrives.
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
  /// i64 (i32 site): lets the warp catch up; gives the lanes at the same site.
  Converge,
  /// void (i32 site): lets the block catch up. Threads go on from the lowest
  /// site first, once no other can run. Converge's sites are in the same order.
  Yield,
  /// i32 (ptr format, ptr arguments), each argument naturally aligned.
  Printf,
  /// void (ptr message, ptr file, i32 line, ptr function): ends the thread.
  AssertFail,
  /// void (): ends the thread.
  Exit,
  /// void (): the thread may be waiting for another.
  Spin,
  /// void (i64 bytes): faults unless the stack has room for that much more.
  CheckStack,
  /// ptr (): the calling thread's ThreadState. For the executor's own lowering.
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
  /// Static, then dynamic.
  void *shared[2];
  uint32_t ids[IdCount];
};

/// Host functions, by the name that a module calls them.
using HostSymbols = std::map<std::string, void *>;

/// What a kernel asks of its launches.
struct ClusterDemand {
  /// Zeros if the launch may choose.
  std::array<uint32_t, 3> size = {};
  bool isRequired = false;
};

} // namespace gantry::cpu::simt

#endif // GANTRY_CPU_ABI_OPERATIONS_H
