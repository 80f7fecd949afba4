// Parses the headers and tables of ELF objects and fatbins.

#include "runtime/image/Containers.h"

#include "runtime/image/Elf.h"
#include "runtime/image/Format.h"

#include <algorithm>
#include <cstdint>

namespace gantry::image {
namespace {

struct FatbinHeader {
  uint32_t magic;
  uint16_t version, headerBytes;
  uint64_t bodyBytes;
};

struct FatbinEntryHeader {
  static constexpr uint64_t kLz4 = 0x2000, kZstd = 0x8000;
  FatbinEntry::Kind kind;
  uint16_t version;
  uint32_t headerBytes;
  /// `payloadBytes` includes padding. `compressedBytes` does not, and is valid
  /// only for a compressed entry.
  uint64_t payloadBytes;
  uint32_t compressedBytes;
  uint32_t optionsOffset, codeVersion, chip, nameOffset, nameBytes;
  uint64_t flags, reserved, plainBytes;
};

std::optional<std::string_view> slice(std::string_view bytes, uint64_t offset,
                                      uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset)
    return std::nullopt;
  return bytes.substr(offset, size);
}

template <typename T>
std::vector<T> readAll(std::string_view table) {
  std::vector<T> rows;
  while (const auto row = readAt<T>(table, rows.size() * sizeof(T)))
    rows.push_back(*row);
  return rows;
}

struct Elf {
  std::vector<ElfSection> sections;
  size_t size = sizeof(ElfHeader);
};

/// Succeeds only if both header tables and all ordinary sections are inside the
/// image. NVIDIA's own section types may describe memory and not file contents.
std::optional<Elf> readElf(std::string_view image) {
  const auto header = readAt<ElfHeader>(image, 0);
  if (!header || header->elfClass != ElfHeader::kClass64)
    return std::nullopt;
  Elf elf;
  const auto include = [&](uint64_t offset, uint64_t bytes) {
    elf.size = std::max(elf.size, offset + bytes);
    return slice(image, offset, bytes);
  };
  const auto table = include(header->sectionsOffset,
                             header->sectionCount * sizeof(ElfSection));
  if (!table || !include(header->segmentsOffset,
                         header->segmentCount * ElfHeader::kSegmentBytes))
    return std::nullopt;
  elf.sections = readAll<ElfSection>(*table);
  for (const ElfSection &section : elf.sections)
    if (section.type != ElfSection::kNoBits &&
        section.type < ElfSection::kFirstVendorType &&
        !include(section.offset, section.size))
      return std::nullopt;
  return elf;
}

std::string_view stringAt(std::string_view table, size_t offset) {
  table.remove_prefix(std::min(offset, table.size()));
  return table.substr(0, table.find('\0'));
}

/// Returns the names of the symbols that `isWanted` accepts. It is given the
/// symbol, its section and the section's name.
template <typename IsWanted>
std::optional<Names> elfSymbols(std::string_view image, IsWanted isWanted) {
  const auto header = readAt<ElfHeader>(image, 0);
  const auto elf = readElf(image);
  if (!header || !elf)
    return std::nullopt;
  const auto section = [&](size_t index) {
    return index < elf->sections.size() ? elf->sections[index] : ElfSection{};
  };
  const auto contents = [&](const ElfSection &of) {
    return slice(image, of.offset, of.size).value_or("");
  };
  const auto symbols =
      std::ranges::find(elf->sections, ElfSection::kSymbols, &ElfSection::type);
  if (symbols == elf->sections.end())
    return std::nullopt;

  const std::string_view sectionNames = contents(section(header->namesSection));
  const std::string_view symbolNames = contents(section(symbols->link));
  Names names;
  for (const ElfSymbol &symbol : readAll<ElfSymbol>(contents(*symbols))) {
    const ElfSection home = section(symbol.section);
    if (isWanted(symbol, home, stringAt(sectionNames, home.name)))
      names.push_back(stringAt(symbolNames, symbol.name));
  }
  return names;
}

} // namespace

std::optional<size_t> elfSize(std::string_view image) {
  const auto elf = readElf(image);
  return elf ? std::optional(elf->size) : std::nullopt;
}

static std::vector<NamedSection> findSections(std::string_view image,
                                              const auto &isWanted) {
  const auto header = readAt<ElfHeader>(image, 0);
  const auto elf = readElf(image);
  if (!header || !elf || header->namesSection >= elf->sections.size())
    return {};
  const auto contents = [&](const ElfSection &of) {
    const size_t size = of.type == ElfSection::kNoBits ? 0 : of.size;
    return slice(image, of.offset, size).value_or("");
  };
  const std::string_view names = contents(elf->sections[header->namesSection]);
  std::vector<NamedSection> found;
  for (const ElfSection &section : elf->sections)
    if (isWanted(stringAt(names, section.name)))
      found.push_back({section, contents(section)});
  return found;
}

std::optional<NamedSection> elfSection(std::string_view image,
                                       std::string_view name) {
  const auto found =
      findSections(image, [&](std::string_view each) { return each == name; });
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

std::vector<NamedSection> elfSectionsUnder(std::string_view image,
                                           std::string_view name) {
  return findSections(image, [&](std::string_view each) {
    return each.starts_with(name) &&
           (each.size() == name.size() || each[name.size()] == '.');
  });
}

std::optional<size_t> fatbinSize(std::string_view image) {
  const auto header = readAt<FatbinHeader>(image, 0);
  if (!header || !slice(image, header->headerBytes, header->bodyBytes))
    return std::nullopt;
  return header->headerBytes + header->bodyBytes;
}

std::optional<Names> elfVariables(std::string_view image) {
  return elfSymbols(image, [](const ElfSymbol &symbol, const ElfSection &home,
                              std::string_view homeName) {
    const bool perLaunch = homeName.starts_with(".nv.shared");
    // This bank has a cubin's constant variables, which the host may write.
    const bool isWritable =
        (home.flags & ElfSection::kWritable) || homeName == ".nv.constant3";
    return symbol.size != 0 && isWritable && !perLaunch;
  });
}

bool isAmdCodeObject(std::string_view image) {
  const auto header = readAt<ElfHeader>(image, 0);
  return header && formatOf(image) == Format::Elf &&
         header->machine == ElfHeader::kAmdGpu;
}

std::vector<std::string> codeObjectKernels(std::string_view image) {
  constexpr std::string_view descriptor = ".kd";
  std::vector<std::string> kernels;
  for (const std::string_view name :
       elfSymbols(image, [](auto &&...) { return true; }).value_or(Names()))
    if (name.ends_with(descriptor))
      kernels.emplace_back(name.substr(0, name.size() - descriptor.size()));
  return kernels;
}

std::optional<std::vector<FatbinEntry>> fatbinEntries(std::string_view image) {
  using enum FatbinEntry::Compression;
  const auto outer = readAt<FatbinHeader>(image, 0);
  auto rest =
      outer ? slice(image, outer->headerBytes, outer->bodyBytes) : std::nullopt;
  if (!rest)
    return std::nullopt;
  std::vector<FatbinEntry> entries;
  while (!rest->empty()) {
    const auto header = readAt<FatbinEntryHeader>(*rest, 0);
    if (!header || header->headerBytes < sizeof *header)
      return std::nullopt;
    const auto payload =
        slice(*rest, header->headerBytes, header->payloadBytes);
    if (!payload)
      return std::nullopt;
    FatbinEntry entry = {header->kind, header->chip, None, *payload, 0};
    if (header->flags & (header->kLz4 | header->kZstd)) {
      entry.compression = header->flags & header->kZstd ? Zstd : Lz4;
      entry.contents = payload->substr(0, header->compressedBytes);
      entry.plainBytes = header->plainBytes;
    }
    entries.push_back(entry);
    rest->remove_prefix(header->headerBytes + header->payloadBytes);
  }
  return entries;
}

std::optional<Names> fatbinVariables(std::string_view image) {
  // The entries are builds of one module, so the first cubin has the same
  // variables as the rest.
  if (const auto entries = fatbinEntries(image))
    for (const FatbinEntry &entry : *entries)
      if (entry.kind == FatbinEntry::Kind::Elf &&
          formatOf(entry.contents) == Format::Elf)
        return elfVariables(entry.contents);
  return std::nullopt;
}

} // namespace gantry::image
