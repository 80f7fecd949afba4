// Calls the private copies of LZ4 and Zstandard, in the builds that have them.

#include "runtime/image/Compression.h"

#include <algorithm>

#ifdef GANTRY_HAS_DECOMPRESSORS
// CMakeLists.txt gives the private copies these names.
#define LZ4_decompress_safe gantry_LZ4_decompress_safe
#define ZSTD_decompress gantry_ZSTD_decompress
#include <lz4.h>
#include <zstd.h>
#endif

namespace gantry::image {
namespace {

std::optional<std::string>
decompress([[maybe_unused]] const FatbinEntry &entry) {
#ifdef GANTRY_HAS_DECOMPRESSORS
  constexpr size_t maxBytes = size_t{1} << 30;
  const std::string_view from = entry.contents;
  if (std::max(entry.plainBytes, from.size()) > maxBytes)
    return std::nullopt;
  std::string plain(entry.plainBytes, '\0');
  const size_t made = entry.compression == FatbinEntry::Compression::Zstd
                          ? ZSTD_decompress(plain.data(), plain.size(),
                                            from.data(), from.size())
                          : LZ4_decompress_safe(from.data(), plain.data(),
                                                from.size(), plain.size());
  if (made == plain.size())
    return plain;
#endif
  return std::nullopt;
}

} // namespace

std::optional<std::string> plainContents(const FatbinEntry &entry) {
  std::optional<std::string> plain =
      entry.compression == FatbinEntry::Compression::None
          ? std::string(entry.contents)
          : decompress(entry);
  if (plain && entry.kind == FatbinEntry::Kind::Ptx)
    plain->resize(std::min(plain->find('\0'), plain->size()));
  return plain;
}

} // namespace gantry::image
