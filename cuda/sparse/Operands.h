// The vectors and matrices that a program has described. They are plain
// records, of no device and no thread; each product makes the library's
// descriptors from them.

#ifndef GANTRY_CUDA_SPARSE_OPERANDS_H
#define GANTRY_CUDA_SPARSE_OPERANDS_H

#include "runtime/support/Error.h"

#include <cusparse.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_map>

namespace gantry::cuda::sparse {

struct Element {
  /// Fails for a number that is not one of MLIR's.
  static const Element &of(int32_t type);

  cudaDataType type;
  const char *name;
  size_t bytes;
  /// As the library reads a scalar of this type.
  alignas(16) uint64_t one[2];
  /// What to compute in when a program asks for this type. SpGEMM alone
  /// computes in 16 bits.
  cudaDataType widened = type;

  bool isComplex() const {
    return std::string_view(name).starts_with("complex");
  }
};

struct Indices {
  void *start = nullptr;
  /// Of one index.
  size_t bytes = 0;
  int64_t count = 0;
  /// In indices.
  int64_t stride = 1;
};

enum class Format { Vector, Dense, TwoOfFour, Coo, Csr, Csc, Bsr };

struct TwoOfFourPlans;

struct Operand {
  Format format;
  /// BSR counts these three in blocks. A vector has one column.
  int64_t rows, cols, entries;
  void *values;
  const Element *element;
  /// The positions, or the rows of COO; and the other indices.
  Indices outer = {}, inner = {};
  /// The side of a block.
  int64_t block = 1;
  /// It was empty until SpGEMM gave it its entries.
  bool isProduct = false;
  std::shared_ptr<TwoOfFourPlans> plans = {};

  bool hasIndices() const { return format >= Format::Coo; }
  int64_t valueCount() const { return entries * block * block; }
  /// Such as "a 4x6 CSR matrix of f32".
  std::string describe() const;
};

/// Handles are never reused, and are odd so as to be no address of a program's.
inline void *newHandle() {
  static std::atomic<uintptr_t> next = 1;
  return reinterpret_cast<void *>(next += 2);
}

/// The objects behind one kind of handle. Thread-safe.
template <typename T>
class Table {
public:
  static Table &instance() {
    static Table &table = *new Table;
    return table;
  }

  /// Replaces what the handle stood for.
  void *put(void *handle, T object) {
    remove(handle);
    const std::lock_guard lock(mutex);
    live.emplace(handle, std::move(object));
    return handle;
  }

  /// `role` names the handle in the message if it is not live.
  template <typename Use>
  auto with(void *handle, const char *role, Use use) {
    const std::lock_guard lock(mutex);
    const auto found = live.find(handle);
    if (found == live.end())
      refuse(handle, role);
    return use(found->second);
  }

  T get(void *handle, const char *role) {
    return with(handle, role, [](const T &object) { return object; });
  }

  void destroy(void *handle, const char *role) {
    if (handle && !remove(handle))
      refuse(handle, role);
  }

private:
  bool remove(void *handle) {
    std::unique_lock lock(mutex);
    const auto removed = live.extract(handle);
    lock.unlock();
    return !removed.empty();
  }

  [[noreturn]] static void refuse(void *handle, const char *role) {
    fail(role, handle ? " is already destroyed, or is not that kind of handle"
                      : " is a null handle");
  }

  std::mutex mutex;
  std::unordered_map<void *, T> live;
};

inline Table<Operand> &operands() { return Table<Operand>::instance(); }

/// Its values are all there, as in a 2:4 matrix too.
Operand denseOperand(Format format, int64_t rows, int64_t cols, void *values,
                     int32_t type);

} // namespace gantry::cuda::sparse

#endif // GANTRY_CUDA_SPARSE_OPERANDS_H
