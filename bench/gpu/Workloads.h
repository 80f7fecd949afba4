// The GPU workloads, as MLIR's call sequences and as bare driver calls.

#ifndef GANTRY_BENCH_GPU_WORKLOADS_H
#define GANTRY_BENCH_GPU_WORKLOADS_H

#include <functional>
#include <string>
#include <vector>

namespace gantry::bench {

struct Workload {
  std::string name;
  /// How many launches one run makes. Each adds one to the counter.
  int launches;
  std::function<void()> run;
};

/// The kernel's arguments: it does *counter += *one.
struct Cells {
  void *counter, *one;
  /// These are for the copies: kCopyBytes on the device, and as many pinned.
  void *onDevice, *pinned;
};

inline constexpr int kChainLength = 16;
inline constexpr size_t kBlockBytes = 1 << 20, kCopyBytes = 4096;

/// Through the mgpu* functions of the library at `path`.
std::vector<Workload> wrapperWorkloads(const std::string &path, Cells cells);

/// The same work with every handle made beforehand.
std::vector<Workload> driverWorkloads(Cells cells);

} // namespace gantry::bench

#endif // GANTRY_BENCH_GPU_WORKLOADS_H
