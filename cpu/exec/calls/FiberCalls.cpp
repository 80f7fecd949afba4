// Lists the implementation of each ptx::FiberCall. Those for launch values,
// clusters and warpgroups are here; the rest are in tma.

#include "cpu/exec/calls/FiberCalls.h"

#include "cpu/abi/PtxFiberCalls.h"
#include "cpu/exec/tma/Tma.h"

namespace gantry::cpu::ptx {
namespace {

using tma::executor;

uint32_t launchValue(uint32_t which) {
  const KernelCall &call = executor().kernelCall();
  switch (which) {
  case ClusterRank:
    return executor().running().rank();
  case IsExplicitCluster:
    return call.isExplicitCluster;
  case DynamicSharedBytes:
    return call.dynamicSharedBytes;
  case TotalSharedBytes:
    return call.dynamicSharedBytes + call.kernel.staticSharedBytes;
  case GridId:
    return call.gridId;
  case WorkspaceHigh:
    return reinterpret_cast<uintptr_t>(call.gridWorkspace) >> 32;
  case WorkspaceLow:
    return reinterpret_cast<uintptr_t>(call.gridWorkspace);
  default:
    return call.cluster[which - ClusterSize];
  }
}

void arriveInCluster() {
  fibers::Executor &self = executor();
  tma::require(
      !self.cluster.isInOpenPhase(self.running()),
      "it arrives at the cluster's barrier twice with no wait between");
  self.cluster.arrive(self.scheduler);
}

void waitForCluster() {
  fibers::Executor &self = executor();
  tma::require(
      self.running().clusterPhase != 0,
      "it waits at the cluster's barrier without having arrived there");
  self.cluster.wait(self.scheduler);
}

void waitForWarpgroup() {
  fibers::Executor &self = executor();
  self.barriers.waitForWarpgroup(self.scheduler, self.warps);
}

} // namespace

simt::HostSymbols fiberCalls() {
  simt::HostSymbols symbols;
  const auto add = [&](FiberCall call, auto function) {
    symbols[infoOf(call).name] = reinterpret_cast<void *>(+function);
  };
  add(FiberCall::LaunchValue, launchValue);
  add(FiberCall::MapAddress,
      [](char *address, uint32_t rank) { return tma::inBlock(rank, address); });
  add(FiberCall::RankOf, [](const char *address) {
    return executor().cluster.rankOf(address).value_or(UINT32_MAX);
  });
  add(FiberCall::ArriveInCluster, arriveInCluster);
  add(FiberCall::WaitForCluster, waitForCluster);
  add(FiberCall::WaitForWarpgroup, waitForWarpgroup);
  add(FiberCall::Init, tma::init);
  add(FiberCall::Invalidate, tma::invalidate);
  add(FiberCall::Arrive, tma::arrive);
  add(FiberCall::Expect, tma::expect);
  add(FiberCall::Wait, tma::wait);
  add(FiberCall::CopyToShared, tma::copyToShared);
  add(FiberCall::CopyToGlobal, tma::copyToGlobal);
  add(FiberCall::StoreAsync, tma::storeAsync);
  add(FiberCall::LoadTensor, tma::loadTensor);
  add(FiberCall::StoreTensor, tma::storeTensor);
  add(FiberCall::StartCopy, tma::startCopy);
  add(FiberCall::CommitCopies, tma::commitCopies);
  add(FiberCall::WaitForCopies, tma::waitForCopies);
  add(FiberCall::FinishCopies, tma::finishCopies);
  add(FiberCall::AcquireTensorMap,
      [](const char *map) { executor().blockHost().evictTensorMap(map); });
  add(FiberCall::Note, [](check::Note note, uint64_t operand) {
    executor().blockObserver()->note(note, operand);
  });
  return symbols;
}

} // namespace gantry::cpu::ptx
