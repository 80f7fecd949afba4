// Names an address in a way that is valid in another process: by the build id
// of the library that contains it, and its offset there.

#ifndef GANTRY_CPU_COMPILER_JIT_LOADEDOBJECTS_H
#define GANTRY_CPU_COMPILER_JIT_LOADEDOBJECTS_H

#include <cstdint>
#include <optional>
#include <string>

namespace gantry::cpu::jit {

struct PlaceInObject {
  std::string buildId;
  uint64_t offset = 0;
};

/// Returns nothing if the address is in no library, or in one that has no build
/// id.
std::optional<PlaceInObject> placeOf(const void *address);

/// Returns null if no library with that build id is loaded.
void *addressOf(const PlaceInObject &place);

} // namespace gantry::cpu::jit

#endif // GANTRY_CPU_COMPILER_JIT_LOADEDOBJECTS_H
