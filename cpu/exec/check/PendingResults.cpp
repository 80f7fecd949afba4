// Finds the pages that a segment has written in full, and keeps each closed
// until its latest writer has been waited for.

#include "cpu/exec/check/PendingResults.h"

#include "cpu/exec/check/BufferShadow.h"
#include "cpu/exec/check/DevicePages.h"
#include "runtime/support/Text.h"
#include "runtime/support/os/AddressSpace.h"

#include <map>

namespace gantry::cpu::check {
namespace {

/// A copy or memset up to this size may be setting a flag.
constexpr size_t kMostFlagBytes = 8;
constexpr size_t kMostWriterNames = 3;

/// The launches of one segment that have written a buffer.
struct Writer {
  std::shared_ptr<Segment> segment;
  std::set<std::string> names = {};
};

bool isUsable(const Segment &segment) {
  return segment.isAwaited(ByPolicy) || segment.isTrusted;
}

/// The closed pages of one buffer, which begins at a page.
struct Results {
  std::shared_ptr<Writer> writerFor(const std::shared_ptr<Segment> &segment) {
    for (const std::shared_ptr<Writer> &writer : writers)
      if (writer->segment == segment)
        return writer;
    return writers.emplace_back(new Writer{segment});
  }

  void add(Buffer &buffer, const Operation &operation) {
    const std::shared_ptr<Writer> writer = writerFor(operation.segment);
    if (writer->names.size() < kMostWriterNames)
      writer->names.insert(operation.name);
    pages.resize((buffer.bytes + kPageBytes - 1) / kPageBytes);
    bool isChanged = false;
    const std::lock_guard lock(buffer.mutex);
    for (size_t i = 0; i < pages.size(); ++i) {
      const size_t offset = i * kPageBytes;
      if (pages[i] == writer.get() ||
          !buffer.isChangedBy(*operation.segment, offset,
                              std::min(kPageBytes, buffer.bytes - offset)))
        continue;
      isChanged |= !pages[i];
      pages[i] = writer.get();
    }
    if (isChanged)
      protect(buffer.start);
  }

  void dropUsable(char *start) {
    bool isChanged = false;
    std::erase_if(writers, [&](const std::shared_ptr<Writer> &writer) {
      if (!isUsable(*writer->segment))
        return false;
      std::ranges::replace(pages, writer.get(), nullptr);
      return isChanged = true;
    });
    if (isChanged)
      protect(start);
  }

  void protect(char *start) const {
    openPages({start, pages.size() * kPageBytes});
    for (auto first = pages.begin(); first != pages.end();) {
      const auto end = std::find(first, pages.end(), nullptr);
      if (end != first)
        closeToHost({start + (first - pages.begin()) * kPageBytes,
                     (end - first) * kPageBytes});
      first = std::find_if(end, pages.end(), std::identity());
    }
  }

  std::vector<std::shared_ptr<Writer>> writers;
  /// The latest writer of each closed page, or null.
  std::vector<const Writer *> pages;
};

struct AllResults {
  /// Take it before a buffer's mutex.
  std::mutex mutex;
  std::map<char *, Results, std::less<>> byStart;
  /// The host_shared buffers that each unfinished launch has written.
  std::map<const Operation *, std::set<std::shared_ptr<Buffer>>> written;
  /// The unfinished operations that may be signalling the host. They may pass
  /// on the news of any other work.
  std::set<const Operation *> signalling;
};

AllResults &allResults() {
  static AllResults &instance = *new AllResults;
  return instance;
}

} // namespace

void noteWriteForHost(const Operation &operation,
                      const std::shared_ptr<Buffer> &buffer,
                      const MemoryAccess &access) {
  const bool isLaunch = operation.kind == Operation::Kind::Launch;
  const bool maySignal =
      isLaunch ? isAtomic(access.kind) : access.bytes <= kMostFlagBytes;
  AllResults &all = allResults();
  std::unique_lock lock(all.mutex);
  if (maySignal) {
    all.signalling.insert(&operation);
    lock.unlock();
    trustSubmittedWork();
  } else if (isLaunch && operation.segment && !buffer->isRegistered()) {
    all.written[&operation].insert(buffer);
  }
}

void closeResults(const Operation &operation) {
  AllResults &all = allResults();
  std::unique_lock lock(all.mutex);
  const auto written = all.written.extract(&operation);
  if (all.signalling.contains(&operation)) {
    lock.unlock();
    trustSubmittedWork();
    lock.lock();
    all.signalling.erase(&operation);
    return;
  }
  if (!written || !all.signalling.empty() || isUsable(*operation.segment))
    return;
  for (const std::shared_ptr<Buffer> &buffer : written.mapped())
    if (buffer->liveBytes != 0)
      all.byStart[buffer->start].add(*buffer, operation);
}

void openAwaitedResults() {
  AllResults &all = allResults();
  const std::lock_guard lock(all.mutex);
  for (auto &[start, results] : all.byStart)
    results.dropUsable(start);
  std::erase_if(all.byStart,
                [](const auto &each) { return each.second.writers.empty(); });
}

void dropResults(const char *start) {
  AllResults &all = allResults();
  const std::lock_guard lock(all.mutex);
  if (const auto found = all.byStart.find(start); found != all.byStart.end()) {
    openPages({found->first, found->second.pages.size() * kPageBytes});
    all.byStart.erase(found);
  }
}

std::optional<std::string>
findPendingWriter(const Extent &buffer, const char *address, size_t bytes) {
  AllResults &all = allResults();
  const std::lock_guard lock(all.mutex);
  const auto found = all.byStart.find(buffer.start);
  if (found == all.byStart.end())
    return std::nullopt;
  const std::vector<const Writer *> &pages = found->second.pages;
  const size_t offset = address - buffer.start;
  for (size_t i = offset / kPageBytes;
       i < pages.size() && i * kPageBytes < offset + bytes; ++i)
    if (pages[i])
      return join(pages[i]->names, " or ");
  return std::nullopt;
}

} // namespace gantry::cpu::check
