// Lists the host functions that translated PTX calls for clusters, mbarriers
// and asynchronous copies, most of which sm_90 introduced. They run on the
// calling GPU thread's fiber.

#ifndef GANTRY_CPU_ABI_PTXFIBERCALLS_H
#define GANTRY_CPU_ABI_PTXFIBERCALLS_H

#include "cpu/abi/Operations.h"
#include "cpu/abi/PtxTypes.h"

namespace gantry::cpu::ptx {

/// What FiberCall::LaunchValue gives. ClusterSize is an x, and is followed by
/// its y and z.
enum LaunchValue : uint32_t {
  ClusterSize = 0,
  ClusterRank = 3,
  IsExplicitCluster,
  DynamicSharedBytes,
  TotalSharedBytes,
  GridId,
  /// These are the halves of the pointer KernelCall::gridWorkspace.
  WorkspaceHigh,
  WorkspaceLow
};

/// The flags of FiberCall::Arrive. Drops is for mbarrier.arrive_drop, and
/// MustNotComplete for .noComplete.
enum Arrival : uint32_t { Plain = 0, Drops = 1, MustNotComplete = 2 };

/// A copy that is not multicast passes this as its mask of destination blocks.
inline constexpr uint32_t kNoMulticast = UINT32_MAX;

/// What a bulk copy does with the elements at its destination. It is passed as
/// one i32. A tensor's type comes from its map, and not from here.
struct BulkOperation {
  enum Kind : uint8_t {
    Copy,
    Add,
    Min,
    Max,
    Increment,
    Decrement,
    And,
    Or,
    Xor
  };

  Kind kind = Copy;
  DataType type = {};
};

enum class FiberCall {
  /// i32 (LaunchValue)
  LaunchValue,
  /// ptr (ptr, i32 rank): the same place in that block's shared memory.
  MapAddress,
  /// i32 (ptr): the rank of the block whose shared memory has the address, or
  /// all ones if there is none.
  RankOf,
  /// void ()
  ArriveInCluster,
  WaitForCluster,
  WaitForWarpgroup,

  /// void (ptr mbarrier, i32 count)
  Init,
  /// void (ptr mbarrier)
  Invalidate,
  /// i64 (ptr mbarrier, i32 count, i32 expectedBytes, Arrival): gives the state
  /// before the arrival, with the phase in the high half and the pending count
  /// in the low half.
  Arrive,
  /// void (ptr mbarrier, i32 bytes): adds to the bytes that the current phase
  /// waits for, which PTX calls the tx-count. `bytes` may be negative.
  Expect,
  /// i32 (ptr mbarrier, i32 parity): whether that phase is over.
  Wait,

  /// void (ptr to, ptr from, i32 bytes, ptr mbarrier, i32 mask, BulkOperation)
  CopyToShared,
  /// void (ptr to, ptr from, i32 bytes, BulkOperation)
  CopyToGlobal,
  /// void (ptr to, ptr from, i32 bytes, ptr mbarrier): st.async. It reads the
  /// source before it returns.
  StoreAsync,
  /// void (ptr to, ptr map, ptr coordinates, i32 rank, ptr mbarrier, i32 mask)
  LoadTensor,
  /// void (ptr from, ptr map, ptr coordinates, i32 rank, BulkOperation)
  StoreTensor,

  /// The next four are for cp.async, and only a checked run calls them.
  ///
  /// void (ptr to, ptr from, i32 bytes, i32 sourceBytes): starts a copy of
  /// `sourceBytes`, padded with zeros to `bytes`.
  StartCopy,
  /// void (): commits the thread's uncommitted copies as one group.
  CommitCopies,
  /// void (i32 n): completes all but its latest n committed groups.
  WaitForCopies,
  /// void (): completes all its copies.
  FinishCopies,

  /// void (ptr map): later copies see what the tensor map holds now.
  AcquireTensorMap,

  /// void (check::Note, i64 operand): tells the checks of an event. Only a
  /// checked run calls it.
  Note,
};

constexpr simt::OpInfo infoOf(FiberCall call) {
  constexpr simt::OpInfo table[] = {{"fiber.launch_value", "ii"},
                                    {"fiber.map_address", "ppi"},
                                    {"fiber.rank_of", "ip"},
                                    {"fiber.arrive_in_cluster", "v"},
                                    {"fiber.wait_for_cluster", "v"},
                                    {"fiber.wait_for_warpgroup", "v"},
                                    {"fiber.init", "vpi"},
                                    {"fiber.invalidate", "vp"},
                                    {"fiber.arrive", "lpiii"},
                                    {"fiber.expect", "vpi"},
                                    {"fiber.wait", "ipi"},
                                    {"fiber.copy_to_shared", "vppipii"},
                                    {"fiber.copy_to_global", "vppii"},
                                    {"fiber.store_async", "vppip"},
                                    {"fiber.load_tensor", "vpppipi"},
                                    {"fiber.store_tensor", "vpppii"},
                                    {"fiber.start_copy", "vppii"},
                                    {"fiber.commit_copies", "v"},
                                    {"fiber.wait_for_copies", "vi"},
                                    {"fiber.finish_copies", "v"},
                                    {"fiber.acquire_tensor_map", "vp"},
                                    {"fiber.note", "vil"}};
  return table[static_cast<int>(call)];
}

} // namespace gantry::cpu::ptx

#endif // GANTRY_CPU_ABI_PTXFIBERCALLS_H
