// Asks the operating system what is mapped where in this process. A call can
// take 0.1 ms, so keep these off fast paths.

#ifndef GANTRY_RUNTIME_SUPPORT_OS_ADDRESSSPACE_H
#define GANTRY_RUNTIME_SUPPORT_OS_ADDRESSSPACE_H

#include <cstddef>
#include <string>

namespace gantry {

/// The smallest page size of any system. If one byte is readable, so is the
/// whole aligned block of this size around it.
inline constexpr size_t kPageBytes = 4096;

/// These return how many bytes from `start` on can be read, or written, without
/// a fault.
size_t readableBytes(const void *start);
size_t writableBytes(const void *start);

/// Returns whether all of a range can be read or, if `isWrite`, written. For a
/// short range that is accessible, it usually takes under a microsecond.
bool isAccessible(const void *start, size_t bytes, bool isWrite);

/// Returns the absolute path of the file that is mapped at `address`, or an
/// empty string.
std::string mappedFile(const void *address);

} // namespace gantry

#endif // GANTRY_RUNTIME_SUPPORT_OS_ADDRESSSPACE_H
