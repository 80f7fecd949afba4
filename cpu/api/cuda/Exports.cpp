// Defines the two symbols that the CUDA driver API exports, cuInit and
// cuGetProcAddress. Every other driver function is reached through
// cuGetProcAddress.

#include "cpu/api/common/Calls.h"
#include "cpu/api/cuda/DriverApi.h"
#include "gantry/export.h"
#include "runtime/support/os/Fork.h"

namespace gantry::cpu::cuda {
namespace {

struct Signature {
  std::string_view name;
  /// The version of CUDA that brought it.
  int version;

  bool operator==(const Signature &) const = default;
};

/// All that the vendor's header has. Those of one name go from old to new.
constexpr Signature kSignatures[] = {
#define X(name, version) {#name, version},
#include <DriverFunctions.def>
#undef X
};

struct Row {
  Signature signature;
  void *function;
};

/// Makes a driver function from its body. It counts the call, injects any
/// chosen failure, and logs an ApiError and returns its code.
template <auto Body>
struct Entry;
template <typename... Parameters, CUresult (*Body)(Parameters...)>
struct Entry<Body> {
  static inline CallCounter *counter;

  static CUresult call(Parameters... arguments) noexcept {
    try {
      counter->count();
      return Body(arguments...);
    } catch (const ApiError &error) {
      noteFailure(counter->name, error);
      return static_cast<CUresult>(error.result);
    } catch (const std::bad_alloc &) {
      return CUDA_ERROR_OUT_OF_MEMORY;
    }
  }

  static Row row(const char *name, int version) {
    if (!counter)
      counter = new CallCounter(name);
    return {{name, version}, reinterpret_cast<void *>(call)};
  }
};

/// It can stand for any signature, since the caller removes the arguments.
template <size_t Index>
CUresult refuse() noexcept {
  return refuseFunction(kSignatures[Index].name);
}

template <size_t... Indices>
void *refusalOf(size_t index, std::index_sequence<Indices...>) {
  static constexpr CUresult (*all[])() = {refuse<Indices>...};
  return reinterpret_cast<void *>(all[index]);
}

void *entryOf(const Signature &signature) {
  static const Row rows[] = {
#define X(name, version, ...) Entry<name##Body>::row(#name, version),
#define SAME(name, version) Entry<name##Body>::row(#name, version),
#define LATER(name, version) Entry<name##V##version##Body>::row(#name, version),
#include "cpu/api/cuda/ClientEntryPoints.def"
#include "cuda/api/EntryPoints.def"
#undef LATER
#undef SAME
#undef X
  };
  const Row *found = std::ranges::find(rows, signature, &Row::signature);
  return found != std::end(rows)
             ? found->function
             : refusalOf(&signature - kSignatures,
                         std::make_index_sequence<std::size(kSignatures)>());
}

} // namespace

CUresult cuInitBody(unsigned flags) {
  if (flags != 0)
    return CUDA_ERROR_INVALID_VALUE;
  if (ForkWatch::inChild())
    return CUDA_ERROR_NOT_INITIALIZED;
  DriverCore::start<CudaApi>();
  return CUDA_SUCCESS;
}

/// It gives the newest signature that `cudaVersion` has. The flags choose
/// between the default streams, which are one here.
CUresult
cuGetProcAddressV12000Body(const char *symbol, void **pfn, int cudaVersion,
                           cuuint64_t /*flags*/,
                           CUdriverProcAddressQueryResult *symbolStatus) {
  if (!symbol || !pfn || cudaVersion > CUDA_VERSION)
    return CUDA_ERROR_INVALID_VALUE;
  const std::string_view name = symbol;
  const Signature *newest = nullptr;
  bool isKnown = false;
  for (const Signature &signature : kSignatures) {
    isKnown |= signature.name == name;
    if (signature.name == name && signature.version <= cudaVersion)
      newest = &signature;
  }
  *pfn = newest ? entryOf(*newest) : nullptr;
  if (symbolStatus)
    *symbolStatus = newest    ? CU_GET_PROC_ADDRESS_SUCCESS
                    : isKnown ? CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT
                              : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  return CUDA_SUCCESS;
}

CUresult cuGetProcAddressBody(const char *symbol, void **pfn, int cudaVersion,
                              cuuint64_t flags) {
  const CUresult result =
      cuGetProcAddressV12000Body(symbol, pfn, cudaVersion, flags, nullptr);
  return result == CUDA_SUCCESS && !*pfn ? CUDA_ERROR_NOT_FOUND : result;
}

} // namespace gantry::cpu::cuda

GANTRY_EXPORT CUresult cuInit(unsigned flags) {
  return gantry::cpu::cuda::cuInitBody(flags);
}

/// cuda.h renames this to cuGetProcAddress_v2.
GANTRY_EXPORT CUresult cuGetProcAddress(
    const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
    CUdriverProcAddressQueryResult *symbolStatus) {
  return gantry::cpu::cuda::cuGetProcAddressV12000Body(symbol, pfn, cudaVersion,
                                                       flags, symbolStatus);
}
