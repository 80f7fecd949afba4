// Chooses one PTX entry of a fatbin, and decompresses it.

#include "cpu/compiler/ptx/syntax/Fatbin.h"

#include "cpu/compiler/ptx/syntax/Cubin.h"
#include "cpu/compiler/ptx/syntax/Syntax.h"
#include "runtime/image/Compression.h"
#include "runtime/support/Error.h"

namespace gantry::cpu::ptx {
namespace {

using image::FatbinEntry;

std::string textOf(const FatbinEntry &entry) {
  const size_t bytes = std::max(entry.plainBytes, entry.contents.size());
  if (bytes > kMaxTextBytes)
    fail("the fatbin's PTX has ", bytes, " bytes; the limit is ",
         kMaxTextBytes);
  std::optional<std::string> text = image::plainContents(entry);
  if (!text)
    fail("the fatbin's compressed PTX is corrupt");
  return std::move(*text);
}

} // namespace

std::optional<std::string> ptxOfFatbin(std::string_view image, unsigned chip) {
  auto entries = image::fatbinEntries(image);
  if (!entries)
    fail("the fatbin is cut short or corrupt");
  // PTX is better than a cubin's copy of it, and an earlier chip's than a later
  // one's.
  std::ranges::sort(*entries, {}, [&](const FatbinEntry &entry) {
    return std::pair(entry.kind,
                     entry.chip <= chip ? chip - entry.chip : entry.chip);
  });
  for (const FatbinEntry &entry : *entries) {
    if (entry.kind == FatbinEntry::Kind::Ptx)
      return textOf(entry);
    if (entry.kind == FatbinEntry::Kind::Elf)
      if (std::optional<std::string> text = ptxOfCubin(textOf(entry)))
        return text;
  }
  return std::nullopt;
}

} // namespace gantry::cpu::ptx
