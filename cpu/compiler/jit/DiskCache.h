// Keeps compiled code on disk, from one process to the next. The cache only
// saves time: whatever goes wrong with it, the caller compiles as if it were
// empty. Any thread may call it.

#ifndef GANTRY_CPU_COMPILER_JIT_DISKCACHE_H
#define GANTRY_CPU_COMPILER_JIT_DISKCACHE_H

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace gantry::cpu::jit {

/// Returns a hash of the parts, of this build of the library and of the
/// processor. It is empty if there is no cache, and the two functions below
/// then do nothing.
std::string cacheKey(std::initializer_list<std::string_view> parts);

/// Returns what was stored under the key, unless it is gone or damaged.
std::optional<std::string> findInCache(const std::string &key);
void storeInCache(const std::string &key, std::string_view contents);

} // namespace gantry::cpu::jit

#endif // GANTRY_CPU_COMPILER_JIT_DISKCACHE_H
