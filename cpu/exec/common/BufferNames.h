// Parses the table in which the engine says which buffer of the MLIR source
// each of a kernel's accesses is to. kBufferNamesGlobal, in
// runtime/trace/EngineChecks.h, describes its format.

#ifndef GANTRY_CPU_EXEC_COMMON_BUFFERNAMES_H
#define GANTRY_CPU_EXEC_COMMON_BUFFERNAMES_H

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gantry::cpu {

struct NamedBuffer {
  std::string name, type;
  /// `dynamicOffset` is where the buffer begins in dynamic workgroup memory, or
  /// -1 if it is elsewhere.
  int64_t dynamicOffset = -1, elementBytes = 1;
  std::vector<int64_t> sizes;

  int64_t bytes() const;
  /// Returns, for example, "%tile[8, 9] of memref<32x32xf16>".
  std::string elementAt(int64_t offset) const;
};

/// The key is an access's "file:line:column".
using BufferNames = std::map<std::string, NamedBuffer>;

BufferNames readBufferNames(std::string_view table);

} // namespace gantry::cpu

#endif // GANTRY_CPU_EXEC_COMMON_BUFFERNAMES_H
