// Reads ELF objects (NVIDIA's cubins and AMD's code objects) and fatbins, which
// bundle cubins and PTX for several chips. Every offset in an image is checked
// before use. The views that are returned point into the image.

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

/// These return the size that the image's own headers give, or nothing if those
/// point outside `image`.
std::optional<size_t> elfSize(std::string_view image);
std::optional<size_t> fatbinSize(std::string_view image);

struct NamedSection {
  ElfSection header;
  /// The section's bytes, which are empty if it has none in the file.
  std::string_view contents;
};

/// Returns the section of this name, or nothing if the ELF object has none or
/// is damaged.
std::optional<NamedSection> elfSection(std::string_view image,
                                       std::string_view name);

/// Returns the sections that are called `name`, or whose names begin with
/// `name` and a dot.
std::vector<NamedSection> elfSectionsUnder(std::string_view image,
                                           std::string_view name);

/// Describes one build of a fatbin's module.
struct FatbinEntry {
  enum class Kind : uint16_t { Ptx = 1, Elf = 2 };
  enum class Compression { None, Lz4, Zstd };

  Kind kind;
  /// The number of the chip, such as 80 for sm_80.
  unsigned chip;
  Compression compression;
  std::string_view contents;
  /// The size that compressed contents claim to expand to.
  size_t plainBytes;
};

/// Returns the fatbin's entries, or nothing if it is damaged.
std::optional<std::vector<FatbinEntry>> fatbinEntries(std::string_view image);

/// These return the variables in device memory that could be changed. They
/// return nothing if that cannot be told, because the image is damaged or
/// compressed.
std::optional<Names> elfVariables(std::string_view image);
std::optional<Names> fatbinVariables(std::string_view image);

/// Returns whether the image is an ELF object for an AMD GPU.
bool isAmdCodeObject(std::string_view image);
/// Returns the names of the kernels in such an object.
std::vector<std::string> codeObjectKernels(std::string_view image);

} // namespace gantry::image

#endif // GANTRY_RUNTIME_IMAGE_CONTAINERS_H
