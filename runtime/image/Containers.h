// Reads ELF objects and fatbins. Every offset in them is checked before use.

#ifndef GANTRY_RUNTIME_IMAGE_CONTAINERS_H
#define GANTRY_RUNTIME_IMAGE_CONTAINERS_H

#include "runtime/image/Elf.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gantry::image {

using Names = std::vector<std::string_view>;

/// As declaredSize, for one format.
std::optional<size_t> elfSize(std::string_view image);
std::optional<size_t> fatbinSize(std::string_view image);

struct NamedSection {
  ElfSection header;
  /// Empty if the section has no bytes in the file.
  std::string_view contents;
};

/// Nothing if the ELF object has no such section, or is damaged.
std::optional<NamedSection> elfSection(std::string_view image,
                                       std::string_view name);

/// One build of a fatbin's module.
struct FatbinEntry {
  enum class Kind : uint16_t { Ptx = 1, Elf = 2 };
  enum class Compression { None, Lz4, Zstd };

  Kind kind;
  /// 80 for sm_80.
  unsigned chip;
  Compression compression;
  std::string_view contents;
  /// What compressed contents claim to expand to.
  size_t plainBytes;
};

/// Nothing if the fatbin is damaged.
std::optional<std::vector<FatbinEntry>> fatbinEntries(std::string_view image);

/// The variables in device memory that kernels could change, or nothing if that
/// cannot be told: the image is damaged, or compressed.
std::optional<Names> elfVariables(std::string_view image);
std::optional<Names> fatbinVariables(std::string_view image);

/// Whether it is an ELF object for an AMD GPU, and the kernels in one.
bool isAmdCodeObject(std::string_view image);
std::vector<std::string> codeObjectKernels(std::string_view image);

} // namespace gantry::image

#endif // GANTRY_RUNTIME_IMAGE_CONTAINERS_H
