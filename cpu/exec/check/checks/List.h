// The checks that a checked run makes on kernels. See Check.h to write one.

#ifndef GANTRY_CPU_EXEC_CHECK_CHECKS_LIST_H
#define GANTRY_CPU_EXEC_CHECK_CHECKS_LIST_H

#include "cpu/exec/check/CheckSet.h"
#include "cpu/exec/check/checks/Alignment.h"
#include "cpu/exec/check/checks/AsyncLoads.h"
#include "cpu/exec/check/checks/AsyncOperands.h"
#include "cpu/exec/check/checks/Bounds.h"
#include "cpu/exec/check/checks/Deadlocks.h"
#include "cpu/exec/check/checks/DivergentBarriers.h"
#include "cpu/exec/check/checks/GlobalMemory.h"
#include "cpu/exec/check/checks/GlobalRaces.h"
#include "cpu/exec/check/checks/Heap.h"
#include "cpu/exec/check/checks/Peers.h"
#include "cpu/exec/check/checks/Proxies.h"
#include "cpu/exec/check/checks/RaggedStores.h"
#include "cpu/exec/check/checks/ReadOnlyLoads.h"
#include "cpu/exec/check/checks/Warps.h"
#include "cpu/exec/check/checks/WorkgroupMemory.h"

namespace gantry::cpu::check {

/// Each event reaches the checks in this order, and the first error wins. A
/// check that comes after GlobalMemoryCheck sees only valid addresses.
// clang-format off
using CheckList = CheckSet<
    AlignmentCheck,
    BoundsCheck,
    PeerCheck,
    WorkgroupMemoryCheck,
    GlobalMemoryCheck,
    HeapCheck,
    GlobalRaceCheck,
    ReadOnlyLoadCheck,
    ProxyCheck,
    AsyncOperandCheck,
    AsyncLoadCheck,
    RaggedStoreCheck,
    WarpCheck,
    DivergentBarrierCheck,
    DeadlockCheck>;
// clang-format on

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_CHECKS_LIST_H
