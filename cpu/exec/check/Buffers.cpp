// Keeps the table of buffers and its quarantine, and describes addresses by the
// nearest buffer.

#include "cpu/exec/check/Buffers.h"

#include "cpu/exec/check/BufferShadow.h"
#include "cpu/exec/check/CheckedRun.h"
#include "cpu/exec/check/DevicePages.h"
#include "cpu/exec/check/HostAccess.h"
#include "cpu/exec/check/PendingResults.h"
#include "runtime/support/Text.h"
#include "runtime/support/os/AddressSpace.h"
#include "runtime/support/os/Mapping.h"

#include <deque>

namespace gantry::cpu::check {
namespace {

using Kind = Extent::Kind;

/// How many freed allocations keep their addresses. The host's and the kernels'
/// each have a quarantine of this size.
constexpr size_t kQuarantined = 4096;
constexpr size_t kLeastRedzoneBytes = 1 << 20, kMostRedzoneBytes = 1 << 30;
constexpr size_t kMappingStep = 2 << 20;
/// A kernel's malloc up to this size is served by the host's.
constexpr size_t kSmallHeapBytes = 16 << 10, kSmallRedzoneBytes = 128;
/// An address this close to a registered range is taken for an overrun of it.
constexpr size_t kHostRedzoneBytes = 16;

struct Entry {
  Extent extent;
  /// It is null once the memory is freed.
  std::shared_ptr<Buffer> buffer;
  /// How far away an address is still taken for a miss of this buffer.
  size_t redzoneBytes;
  /// One of these holds the memory and its redzones, unless the caller of
  /// `addBuffer` owns it.
  Mapping pages = {};
  std::vector<char> small = {};
  bool isQuarantined = false;

  std::span<char> reach() const {
    return pages.data() ? std::span(pages.data(), pages.size())
                        : std::span(extent.start, extent.bytes);
  }

  /// Makes accessors stop accepting the buffer, and opens its pages.
  void retire() {
    if (buffer)
      buffer->liveBytes = 0;
    buffer = nullptr;
    if (extent.kind == Kind::Managed)
      dropResults(extent.start);
    if (pages.data())
      openPages(reach());
  }

  size_t distanceTo(const MemoryAccess &access) const {
    const char *end = extent.start + extent.bytes;
    if (access.address >= end)
      return access.address - end;
    const size_t ahead = std::max<ptrdiff_t>(extent.start - access.address, 0);
    return ahead - std::min(ahead, access.bytes);
  }
};

struct Table {
  using Entries = std::map<const char *, Entry>;

  void add(Entry entry) {
    const Extent &extent = entry.extent;
    const std::lock_guard lock(mutex);
    // An overlap is host memory that was freed while it was still registered.
    for (auto old = firstEndingAfter(extent.start);
         old != entries.end() && old->first < extent.start + extent.bytes;
         old = entries.erase(old))
      old->second.retire();
    if (entry.buffer->hasUnwritten)
      mayHaveUnwritten.store(true);
    entries.insert_or_assign(extent.start, std::move(entry));
  }

  Entries::iterator firstEndingAfter(const char *address) {
    const auto after = entries.upper_bound(address);
    if (after == entries.begin())
      return after;
    const Extent &before = std::prev(after)->second.extent;
    return address < before.start + before.bytes ? std::prev(after) : after;
  }

  const Entry *nearest(const MemoryAccess &access) {
    const auto after = entries.upper_bound(access.address);
    const Entry *above = after == entries.end() ? nullptr : &after->second;
    const Entry *below =
        after == entries.begin() ? nullptr : &std::prev(after)->second;
    if (!above || !below)
      return above ? above : below;
    return below->distanceTo(access) <= above->distanceTo(access) ? below
                                                                  : above;
  }

  /// Needs no system call if the last buffer to leave quarantine had the same
  /// size.
  Mapping map(size_t bytes) {
    bytes = (bytes / kMappingStep + 1) * kMappingStep;
    const std::lock_guard lock(mutex);
    return spare.size() == bytes ? std::move(spare) : Mapping(bytes);
  }

  std::mutex mutex;
  Entries entries;
  Mapping spare;
  /// Unchecked work has nothing to do here unless this is set.
  std::atomic<bool> mayHaveUnwritten = false;
  /// The host's freed allocations, and then the kernels', each oldest first.
  std::array<std::deque<const char *>, 2> quarantine;
};

Table &table() {
  static Table &instance = *new Table;
  return instance;
}

std::string countBytes(size_t bytes) {
  return concat(bytes, bytes == 1 ? " byte" : " bytes");
}

} // namespace

const char *nameOf(Access access) {
  constexpr const char *names[] = {"read",          "write",
                                   "atomic read",   "atomic write",
                                   "atomic update", "atomic update"};
  return names[static_cast<int>(access)];
}

std::string Extent::describe() const {
  constexpr const char *nouns[] = {"an allocation",
                                   "a host_shared allocation",
                                   "a kernel's allocation",
                                   "a registered range",
                                   "a read-only registered range",
                                   "the global",
                                   "the constant",
                                   "the workgroup buffer",
                                   "dynamic workgroup memory",
                                   "a private buffer"};
  return concat(nouns[static_cast<int>(kind)],
                name.empty() ? "" : concat(" '", name, '\''), " of ",
                countBytes(bytes));
}

std::string MemoryAccess::describe() const {
  return concat(nameOf(kind), " of ", countBytes(bytes), " at ",
                static_cast<const void *>(address));
}

std::string MemoryAccess::describeIn(const Extent &extent) const {
  return concat(describe(), ", offset ", address - extent.start, " of ",
                extent.describe());
}

char *allocate(size_t bytes, Kind kind, int device) {
  if (bytes > PTRDIFF_MAX)
    throw std::bad_alloc();
  Entry entry = {{nullptr, bytes, kind, device}, nullptr, kSmallRedzoneBytes};
  char *storage = nullptr;
  if (kind == Kind::Heap && bytes <= kSmallHeapBytes) {
    entry.small.resize(bytes + 2 * entry.redzoneBytes);
    storage = entry.small.data();
  } else {
    // The redzones are accessible, because each protected one would use up one
    // of the process's mappings.
    entry.redzoneBytes = std::clamp(bytes / kPageBytes * kPageBytes,
                                    kLeastRedzoneBytes, kMostRedzoneBytes);
    entry.pages = table().map(bytes + 2 * entry.redzoneBytes);
    storage = entry.pages.data();
  }
  char *start = entry.extent.start = storage + entry.redzoneBytes;
  entry.buffer = std::make_shared<Buffer>(entry.extent, /*isNew=*/true);
  watchHostAccesses();
  // With the redzones closed too, neighbours merge into one mapping.
  if (kind == Kind::Device)
    closeToHost(entry.reach());
  table().add(std::move(entry));
  return start;
}

void addBuffer(const Extent &extent) {
  table().add({extent, std::make_shared<Buffer>(extent),
               extent.isRegistered()       ? kHostRedzoneBytes
               : extent.kind <= Kind::Heap ? kPageBytes
                                           : kGlobalRedzoneBytes});
}

void boundBuffer(const void *start, size_t bytes) {
  Table &all = table();
  const std::lock_guard lock(all.mutex);
  const auto found = all.entries.find(static_cast<const char *>(start));
  if (found == all.entries.end() || found->second.pages.data() ||
      found->second.extent.kind > Kind::Managed)
    return;
  Entry &entry = found->second;
  entry.retire();
  if (bytes == 0)
    return;
  entry.extent.bytes = bytes;
  entry.buffer = std::make_shared<Buffer>(entry.extent);
}

void removeBuffer(const char *start) { removeBuffer(start, {}); }

void removeBuffer(const char *start, Mapping pages) {
  Table &all = table();
  const std::lock_guard lock(all.mutex);
  const auto found = all.entries.find(start);
  if (found == all.entries.end() || found->second.isQuarantined)
    return;
  Entry &entry = found->second;
  entry.retire();
  if (pages.data())
    entry.pages = std::move(pages);
  if (!entry.pages.data() && entry.small.empty()) {
    all.entries.erase(found);
    return;
  }
  entry.isQuarantined = true;
  entry.pages.discard();
  if (entry.extent.kind != Kind::Heap) {
    watchHostAccesses();
    closeToAll(entry.reach());
  }
  std::deque<const char *> &kept =
      all.quarantine[entry.extent.kind == Kind::Heap];
  kept.push_back(start);
  if (kept.size() > kQuarantined) {
    if (const auto oldest = all.entries.find(kept.front());
        oldest != all.entries.end() && oldest->second.isQuarantined) {
      oldest->second.retire();
      all.spare = std::move(oldest->second.pages);
      all.entries.erase(oldest);
    }
    kept.pop_front();
  }
}

void assumeWritten(const void *address) {
  if (!table().mayHaveUnwritten.load())
    return;
  if (const auto buffer = findBuffer(static_cast<const char *>(address)))
    buffer->hasUnwritten = false;
}

void assumeAllWritten() {
  Table &all = table();
  if (!all.mayHaveUnwritten.load())
    return;
  const std::lock_guard lock(all.mutex);
  for (const auto &[start, entry] : all.entries)
    if (entry.buffer)
      entry.buffer->hasUnwritten = false;
  all.mayHaveUnwritten.store(false);
}

std::optional<Allocation> findAllocation(const char *address, size_t bytes) {
  Table &all = table();
  const std::lock_guard lock(all.mutex);
  auto each = all.entries.upper_bound(address);
  if (each != all.entries.begin())
    --each;
  for (; each != all.entries.end(); ++each) {
    const Entry &entry = each->second;
    const std::span<char> reach = entry.reach();
    if (reach.data() >= address + bytes)
      break;
    if (entry.extent.kind <= Kind::Heap &&
        address < reach.data() + reach.size())
      return Allocation{entry.extent, reach, !entry.buffer};
  }
  return std::nullopt;
}

std::shared_ptr<Buffer> findBuffer(const char *address) {
  Table &all = table();
  const std::lock_guard lock(all.mutex);
  const auto found = all.firstEndingAfter(address);
  return found != all.entries.end() && found->first <= address
             ? found->second.buffer
             : nullptr;
}

std::string explainInvalidAddress(const MemoryAccess &access) {
  Table &all = table();
  const std::lock_guard lock(all.mutex);
  const Entry *near = all.nearest(access);
  if (near && near->distanceTo(access) < near->redzoneBytes)
    return concat(near->buffer ? "out of bounds: " : "use after free: ",
                  access.describeIn(near->extent));
  if (readableBytes(access.address) == 0)
    return concat("bad address: ", access.describe(),
                  ", where there is no memory");
  const bool mayBeMeant = near && near->extent.isRegistered() &&
                          near->distanceTo(access) < kPageBytes;
  return concat("unregistered host memory: ",
                mayBeMeant ? access.describeIn(near->extent)
                           : access.describe(),
                "; a kernel can use host memory only after gpu.host_register, "
                "or from Python if it is an argument");
}

void registerGlobals(ModuleInfo &moduleInfo, char *const *addresses) {
  const std::vector<char *> starts(addresses,
                                   addresses + moduleInfo.globals.size());
  for (const ModuleInfo::Global &global : moduleInfo.globals)
    addBuffer({*addresses++, global.bytes,
               global.isConstant ? Kind::Constant : Kind::Global, 0,
               global.name});
  moduleInfo.registration = std::shared_ptr<void>(nullptr, [starts](void *) {
    for (const char *start : starts)
      removeBuffer(start);
  });
}

} // namespace gantry::cpu::check
