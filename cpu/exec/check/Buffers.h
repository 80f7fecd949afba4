// The table of all memory outside a block that a kernel may use. As in
// AddressSanitizer, allocations have redzones around them, and freed ones stay
// in quarantine so that a later use can be named.

#ifndef GANTRY_CPU_EXEC_CHECK_BUFFERS_H
#define GANTRY_CPU_EXEC_CHECK_BUFFERS_H

#include "cpu/abi/Instrumentation.h"
#include "runtime/support/os/Mapping.h"

#include <optional>
#include <span>

namespace gantry::cpu::check {

struct Buffer;

/// A range of memory, with what a message needs to name it.
struct Extent {
  /// The order matters: the kinds up to Heap are those that `allocate` makes.
  enum class Kind {
    Device,
    Managed,
    /// The result of a kernel's malloc.
    Heap,
    /// Host memory that the program has registered.
    Registered,
    RegisteredReadOnly,
    /// These two are a module's globals.
    Global,
    Constant,
    /// These three are never in the table, and serve only for messages.
    Workgroup,
    DynamicWorkgroup,
    Private,
  };

  char *start;
  size_t bytes;
  Kind kind;
  int device = 0;
  std::string name = {};

  bool isRegistered() const {
    return kind == Kind::Registered || kind == Kind::RegisteredReadOnly;
  }
  bool isReadOnly() const {
    return kind == Kind::RegisteredReadOnly || kind == Kind::Constant;
  }
  /// Returns, for example, "an allocation of 16 bytes".
  std::string describe() const;
};

/// A read or write of a range of bytes, by a kernel, a transfer or a library.
struct MemoryAccess {
  Access kind;
  const char *address;
  size_t bytes;

  /// Returns, for example, "read of 4 bytes at 0x1004".
  std::string describe() const;
  /// Returns the same, followed by ", offset 4 of an allocation of 16 bytes".
  std::string describeIn(const Extent &extent) const;
};

/// Memory that the device has allocated, whether it is live or freed.
struct Allocation {
  Extent extent;
  /// The extent and its redzones.
  std::span<char> reach;
  bool isFreed;
};

/// Returns, for example, "atomic read".
const char *nameOf(Access access);

// The functions below are thread-safe.

/// Allocates memory with a redzone on each side, and adds it to the table,
/// which owns it. Device memory is closed to the host. Throws std::bad_alloc.
char *allocate(size_t bytes, Extent::Kind kind, int device);
/// Adds memory that the caller owns. It replaces any buffers that it overlaps.
/// All its bytes count as written.
void addBuffer(const Extent &extent);
/// Changes the size of an allocation that `addBuffer` was given, up to the size
/// that it had then. With zero it counts as freed.
void boundBuffer(const void *start, size_t bytes);
/// Takes out the buffer that begins at `start`, if there is one. A buffer that
/// `allocate` made goes into quarantine, so its addresses are not reused for a
/// long while. So does any other whose `pages` the caller hands over.
void removeBuffer(const char *start);
void removeBuffer(const char *start, Mapping pages);

/// Call these for work that is not checked. They make all the bytes of the
/// buffer at `address`, or of every buffer, count as written.
void assumeWritten(const void *address);
void assumeAllWritten();

/// Returns the live buffer that has this byte, or null.
std::shared_ptr<Buffer> findBuffer(const char *address);

/// Returns the first allocation whose reach overlaps the range.
std::optional<Allocation> findAllocation(const char *address, size_t bytes);

/// Returns the message for an access that no buffer holds: out of bounds, use
/// after free, a bad address, or unregistered host memory.
std::string explainInvalidAddress(const MemoryAccess &access);

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_BUFFERS_H
