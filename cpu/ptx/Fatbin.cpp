// Chooses an entry, and decompresses it.

#include "cpu/ptx/Fatbin.h"

#include "cpu/ptx/Syntax.h"
#include "runtime/image/Containers.h"
#include "runtime/support/Error.h"

#include <lz4.h>
#include <zstd.h>

namespace gantry::cpu::ptx {
namespace {

using image::FatbinEntry;

constexpr unsigned kOwnChip = 80;

std::string decompress(const FatbinEntry &entry) {
  const std::string_view from = entry.contents;
  const size_t bytes = std::max(entry.plainBytes, from.size());
  if (bytes > kMaxTextBytes)
    fail("the fatbin's PTX has ", bytes, " bytes; the limit is ",
         kMaxTextBytes);
  if (entry.compression == FatbinEntry::Compression::None)
    return std::string(from);
  std::string text(entry.plainBytes, '\0');
  const size_t made =
      entry.compression == FatbinEntry::Compression::Zstd
          ? ZSTD_decompress(text.data(), text.size(), from.data(), from.size())
          : LZ4_decompress_safe(from.data(), text.data(), from.size(),
                                text.size());
  if (made != text.size())
    fail("the fatbin's compressed PTX is corrupt");
  return text;
}

} // namespace

std::optional<std::string> ptxOfFatbin(std::string_view image) {
  auto entries = image::fatbinEntries(image);
  if (!entries)
    fail("the fatbin is cut short or corrupt");
  std::erase_if(*entries, [](const FatbinEntry &entry) {
    return entry.kind != FatbinEntry::Kind::Ptx;
  });
  if (entries->empty())
    return std::nullopt;
  std::string text =
      decompress(std::ranges::min(*entries, {}, [](const FatbinEntry &entry) {
        return entry.chip <= kOwnChip ? kOwnChip - entry.chip : entry.chip;
      }));
  text.resize(std::min(text.find('\0'), text.size()));
  return text;
}

} // namespace gantry::cpu::ptx
