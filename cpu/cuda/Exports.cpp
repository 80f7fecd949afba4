// The library's exports: cuInit, cuGetProcAddress and the test controls. Every
// other driver function is reached through cuGetProcAddress.

#include "cpu/Control.h"
#include "cpu/cuda/Front.h"
#include "runtime/support/Fork.h"

#include <cstdlib>

namespace gantry::cpu::cuda {
namespace {

std::atomic<Driver *> theDriver;
std::atomic<bool> isExiting;

std::atomic<uint64_t> allCalls, failAt;
std::atomic<int> failResult;
std::atomic<const char *> failedCall;

struct Row {
  const char *name;
  int version;
  void *function;
  const std::atomic<uint64_t> &calls;
};

/// Wraps a body with counting, injected failure and logging.
template <auto Body>
struct Entry;
template <typename... Parameters, CUresult (*Body)(Parameters...)>
struct Entry<Body> {
  static inline const char *name;
  static inline std::atomic<uint64_t> calls;

  static CUresult call(Parameters... arguments) noexcept {
    ++calls;
    try {
      if (++allCalls == failAt.load()) {
        failedCall.store(name);
        throw Refusal(static_cast<CUresult>(failResult.load()),
                      "injected failure");
      }
      return Body(arguments...);
    } catch (const Refusal &refusal) {
      if (!ForkWatch::inChild())
        log(refusal.what());
      return refusal.result;
    } catch (const std::bad_alloc &) {
      return CUDA_ERROR_OUT_OF_MEMORY;
    }
  }

  static Row row(const char *baseName, int version) {
    return {name = baseName, version, reinterpret_cast<void *>(call), calls};
  }
};

const Row *findRow(std::string_view name) {
  static const Row rows[] = {
#define X(name, version, required) Entry<name##Body>::row(#name, version),
#include "runtime/gpu/CudaEntryPoints.def"
#undef X
  };
  const Row *found = std::ranges::find(rows, name, &Row::name);
  return found == std::end(rows) ? nullptr : found;
}

} // namespace

Driver::Driver() : contexts(machine.deviceCount) {
  for (int device = 0; device < machine.deviceCount; ++device)
    contexts[device].device = device;
}

Driver &driver() {
  Driver *started = theDriver.load();
  require(started, CUDA_ERROR_NOT_INITIALIZED, "cuInit has not been called");
  require(!ForkWatch::inChild(), CUDA_ERROR_NOT_INITIALIZED, "used after fork");
  require(!isExiting.load(), CUDA_ERROR_DEINITIALIZED,
          "the process is exiting");
  return *started;
}

} // namespace gantry::cpu::cuda

using namespace gantry::cpu::cuda;

GANTRY_EXPORT CUresult cuInit(unsigned flags) {
  if (flags != 0)
    return CUDA_ERROR_INVALID_VALUE;
  if (gantry::ForkWatch::inChild())
    return CUDA_ERROR_NOT_INITIALIZED;
  static std::once_flag once;
  std::call_once(once, [] {
    gantry::ForkWatch::start();
    std::atexit([] { isExiting.store(true); });
    theDriver.store(new Driver);
  });
  return CUDA_SUCCESS;
}

/// cuda.h renames this to cuGetProcAddress_v2. Each function has only the one
/// signature here, so asking for an older one finds nothing.
GANTRY_EXPORT CUresult cuGetProcAddress(
    const char *symbol, void **pfn, int cudaVersion, cuuint64_t /*flags*/,
    CUdriverProcAddressQueryResult *symbolStatus) {
  if (!symbol || !pfn || cudaVersion > CUDA_VERSION)
    return CUDA_ERROR_INVALID_VALUE;
  const Row *row = findRow(symbol);
  *pfn = row && cudaVersion >= row->version ? row->function : nullptr;
  if (symbolStatus)
    *symbolStatus = *pfn  ? CU_GET_PROC_ADDRESS_SUCCESS
                    : row ? CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT
                          : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  return CUDA_SUCCESS;
}

uint64_t gantryCpuCallCount(const char *name) {
  if (!name)
    return allCalls.load();
  const Row *row = findRow(name);
  return row ? row->calls.load() : 0;
}

int64_t gantryCpuLiveCount(const char *kind) {
  Driver *started = theDriver.load();
  const std::string_view word = kind;
  if (word == "streams")
    return started ? started->streams.count() : 0;
  if (word == "events")
    return started ? started->events.count() : 0;
  if (word == "modules")
    return started ? started->modules.count() : 0;
  if (word == "allocations" || word == "registrations")
    return started ? started->machine.memory.count(word == "registrations") : 0;
  return -1;
}

void gantryCpuFailCall(uint64_t nth, int result) {
  failedCall.store(nullptr);
  failResult.store(result);
  failAt.store(nth == 0 ? 0 : allCalls.load() + nth);
}

const char *gantryCpuFailedCall() { return failedCall.load(); }
