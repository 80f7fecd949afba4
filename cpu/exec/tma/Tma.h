// Implements mbarriers and asynchronous copies: sm_90's Tensor Memory
// Accelerator (TMA), and cp.async in a checked run.
//
// Every function here must be called on a fiber, and acts for the running GPU
// thread. One that is misused faults the device and does not return. Those down
// to `finishCopies` implement the ptx::FiberCall of the same name, which
// describes their arguments.

#ifndef GANTRY_CPU_EXEC_TMA_TMA_H
#define GANTRY_CPU_EXEC_TMA_TMA_H

#include "cpu/abi/PtxFiberCalls.h"
#include "cpu/exec/fibers/Executor.h"
#include "runtime/support/Text.h"

#include <functional>

namespace gantry::cpu::tma {

void init(char *mbarrier, uint32_t count);
void invalidate(char *mbarrier);
uint64_t arrive(char *mbarrier, uint32_t count, uint32_t bytes, uint32_t flags);
void expect(char *mbarrier, int32_t bytes);
uint32_t wait(char *mbarrier, uint32_t parity);

void copyToShared(char *to, const char *from, uint32_t bytes, char *mbarrier,
                  uint32_t mask, ptx::BulkOperation operation);
void copyToGlobal(char *to, const char *from, uint32_t bytes,
                  ptx::BulkOperation operation);
void storeAsync(char *to, const char *from, uint32_t bytes, char *mbarrier);
void loadTensor(char *to, const char *map, const int32_t *coordinates,
                uint32_t rank, char *mbarrier, uint32_t mask);
void storeTensor(char *from, const char *map, const int32_t *coordinates,
                 uint32_t rank, ptx::BulkOperation operation);

void startCopy(char *to, const char *from, uint32_t bytes,
               uint32_t sourceBytes);
void commitCopies();
void waitForCopies(uint32_t groupsLeft);
void finishCopies();

/// Puts off a copy until a thread needs the mbarrier's phase to end. So a
/// kernel that lacks a wait reads old data here, as it may on a GPU.
void completeLater(char *mbarrier, uint32_t bytes,
                   std::function<void(Issuer)> copy);

/// Combines each element at `from` into the one at `to`, atomically.
void reduce(ptx::BulkOperation operation, char *to, const char *from,
            size_t bytes);

inline fibers::Executor &executor() { return *fibers::currentExecutor; }

/// Faults the device, with `parts` as the message, unless the condition holds.
template <typename... Parts>
void require(bool holds, const Parts &...parts) {
  if (!holds) [[unlikely]]
    executor().stop(Fault::Kind::Stopped, concat(parts...));
}

/// Faults the device unless the address is a multiple of `bytes`. `what` names
/// the address in the message.
inline void requireAligned(const void *address, size_t bytes,
                           const char *what) {
  if (reinterpret_cast<uintptr_t>(address) % bytes != 0)
    executor().stop(Fault::Kind::Misaligned,
                    concat("misaligned: ", what, " is at ", address,
                           ", which must be a multiple of ", bytes));
}

/// Returns the rank of the block whose shared memory has the address, and
/// faults if there is none. `what` names the address in the message.
inline uint32_t requireRankOf(const char *address, const char *what) {
  if (const std::optional<uint32_t> rank = executor().cluster.rankOf(address))
    return *rank;
  executor().stop(Fault::Kind::BadAddress,
                  concat(what, " is at ", static_cast<const void *>(address),
                         ", which is not in the cluster's workgroup memory"));
}

/// Returns the same place in the shared memory of the block of that rank, as
/// PTX's mapa does. Faults if the rank or the address is invalid.
inline char *inBlock(uint32_t rank, char *address) {
  const fibers::Cluster &cluster = executor().cluster;
  if (rank >= cluster.blockCount())
    executor().stop(Fault::Kind::BadAddress,
                    concat("there is no block of rank ", rank,
                           " in a cluster of ", cluster.blockCount()));
  const uint32_t owner = requireRankOf(address, "an address to be mapped");
  return cluster.sharedMemory(rank) + (address - cluster.sharedMemory(owner));
}

/// The unit that a swizzle moves, and that copies are aligned to.
inline constexpr size_t kChunkBytes = 16;

/// Returns where a swizzle of this span puts a byte of shared memory. Each line
/// of 128 bytes has its own order of chunks, and `firstLine` is the one whose
/// chunks stay in order.
inline char *swizzled(char *address, size_t span, size_t firstLine = 0) {
  const auto bits = reinterpret_cast<uintptr_t>(address);
  const size_t moves = (bits / 128 - firstLine) * kChunkBytes & (span - 1);
  return address + static_cast<ptrdiff_t>((bits ^ moves) - bits);
}

} // namespace gantry::cpu::tma

#endif // GANTRY_CPU_EXEC_TMA_TMA_H
