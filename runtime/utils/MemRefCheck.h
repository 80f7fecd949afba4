// Checks the memrefs that a checked run passes to the runner utilities, such as
// memrefCopy, so that a bad one is an error and not a crash.

#ifndef GANTRY_RUNTIME_UTILS_MEMREFCHECK_H
#define GANTRY_RUNTIME_UTILS_MEMREFCHECK_H

#include "runtime/support/process/Checking.h"
#include "runtime/utils/MemRef.h"

namespace gantry {

/// One memref that an entry point takes.
struct MemRefArgument {
  /// What the entry point does with the elements.
  enum class Use { None, Read, Write };

  /// Its name in messages, such as "source".
  const char *role;
  /// The program's own pointer, which may be invalid.
  const AnyMemRef *memRef;
  int64_t elementBytes;
  Use use;
};

/// Returns whether `function` may go on. In a checked run, it reports a bad
/// argument through the error policy and returns false.
bool acceptsMemRefs(const char *function,
                    std::initializer_list<MemRefArgument> arguments) noexcept;

/// The same for a memref of rank 1 that `function` changes.
template <typename T>
bool acceptsUpdate(const char *function, const MemRef1d<T> *descriptor) {
  const AnyMemRef memRef = {1, descriptor};
  return acceptsMemRefs(
      function, {{"memref", &memRef, sizeof(T), MemRefArgument::Use::Write}});
}

/// The same for a copy, whose memrefs must also have one shape.
bool acceptsCopy(const char *function, int64_t elementBytes,
                 const AnyMemRef *source, const AnyMemRef *target) noexcept;

} // namespace gantry

#endif // GANTRY_RUNTIME_UTILS_MEMREFCHECK_H
