// Walks the loader's list of objects, and reads their notes.

#include "cpu/compiler/jit/LoadedObjects.h"

#include <functional>
#include <link.h>
#include <span>

namespace gantry::cpu::jit {
namespace {

using Object = dl_phdr_info;

std::span<const ElfW(Phdr)> segmentsOf(const Object &object) {
  return {object.dlpi_phdr, object.dlpi_phnum};
}

std::string_view buildIdOf(const Object &object) {
  for (const auto &segment : segmentsOf(object)) {
    if (segment.p_type != PT_NOTE)
      continue;
    const auto padded = [&](size_t bytes) {
      const size_t step = std::max<size_t>(segment.p_align, 4);
      return (bytes + step - 1) / step * step;
    };
    const char *start =
        reinterpret_cast<const char *>(object.dlpi_addr + segment.p_vaddr);
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment.p_memsz;) {
      const auto &note = *reinterpret_cast<const ElfW(Nhdr) *>(start + at);
      const size_t contents = at + padded(sizeof note + note.n_namesz);
      if (note.n_type == NT_GNU_BUILD_ID &&
          std::string_view(start + at + sizeof note, note.n_namesz)
              .starts_with("GNU"))
        return {start + contents, note.n_descsz};
      at = contents + padded(note.n_descsz);
    }
  }
  return {};
}

/// Calls `visit` for each loaded object, until it returns true.
void findObject(std::function<bool(const Object &)> visit) {
  dl_iterate_phdr(
      [](Object *object, size_t, void *data) -> int {
        return (*static_cast<decltype(visit) *>(data))(*object);
      },
      &visit);
}

} // namespace

std::optional<PlaceInObject> placeOf(const void *address) {
  std::optional<PlaceInObject> place;
  findObject([&](const Object &object) {
    const uint64_t offset =
        reinterpret_cast<uintptr_t>(address) - object.dlpi_addr;
    for (const auto &segment : segmentsOf(object))
      if (segment.p_type == PT_LOAD &&
          offset - segment.p_vaddr < segment.p_memsz &&
          !buildIdOf(object).empty())
        place = {std::string(buildIdOf(object)), offset};
    return place.has_value();
  });
  return place;
}

/// A process may have two copies of this library, each with its own state. Its
/// own comes first.
void *addressOf(const PlaceInObject &place) {
  char *own = reinterpret_cast<char *>(&addressOf);
  static const std::optional<PlaceInObject> ownPlace = placeOf(own);
  if (ownPlace && ownPlace->buildId == place.buildId)
    return own - ownPlace->offset + place.offset;
  void *address = nullptr;
  findObject([&](const Object &object) {
    if (buildIdOf(object) == place.buildId)
      address = reinterpret_cast<void *>(object.dlpi_addr + place.offset);
    return address != nullptr;
  });
  return address;
}

} // namespace gantry::cpu::jit
