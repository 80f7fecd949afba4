// Keeps the closed ranges, and sets their protection and the threads' rights.

#include "cpu/exec/check/DevicePages.h"

#include <map>
#include <mutex>
#include <sys/mman.h>

namespace gantry::cpu::check {
namespace {

/// A process may have about 65,000 mappings.
constexpr size_t kMostClosedRanges = 8192;
/// With no key, each piece of work costs two system calls for each range.
constexpr size_t kMostToggledRanges = 256;
constexpr int kReadWrite = PROT_READ | PROT_WRITE;

thread_local unsigned scopeDepth = 0;

struct ClosedPages {
  /// Maps the start of each range to its size.
  using Ranges = std::map<char *, size_t, std::less<>>;

  bool hasKey() const { return key >= 0; }

  /// Gives the ranges that are closed only to the host a protection, where
  /// there is no key.
  void toggle(int protection) const {
    for (const auto &[start, bytes] : toHost)
      mprotect(start, bytes, protection);
  }

  /// A thread has no right to a new key, unless it inherits one.
  const int key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
  std::mutex mutex;
  Ranges toHost, toAll;
  /// How many threads are in a DeviceScope, where there is no key.
  unsigned workingThreads = 0;
};

ClosedPages &closedPages() {
  static ClosedPages &instance = *new ClosedPages;
  return instance;
}

} // namespace

void DeviceScope::enter() {
  if (scopeDepth++ != 0)
    return;
  ClosedPages &all = closedPages();
  if (all.hasKey()) {
    pkey_set(all.key, 0);
    return;
  }
  const std::lock_guard lock(all.mutex);
  if (all.workingThreads++ == 0)
    all.toggle(kReadWrite);
}

void DeviceScope::leave() {
  if (--scopeDepth != 0)
    return;
  ClosedPages &all = closedPages();
  if (all.hasKey()) {
    pkey_set(all.key, PKEY_DISABLE_ACCESS);
    return;
  }
  const std::lock_guard lock(all.mutex);
  if (--all.workingThreads == 0)
    all.toggle(PROT_NONE);
}

bool DeviceScope::isEntered() { return scopeDepth != 0; }

void closeToHost(std::span<char> range) {
  ClosedPages &all = closedPages();
  const std::lock_guard lock(all.mutex);
  if (all.toHost.size() >=
      (all.hasKey() ? kMostClosedRanges : kMostToggledRanges))
    return;
  all.toHost.emplace(range.data(), range.size());
  if (all.hasKey())
    pkey_mprotect(range.data(), range.size(), kReadWrite, all.key);
  else if (all.workingThreads == 0)
    mprotect(range.data(), range.size(), PROT_NONE);
}

void closeToAll(std::span<char> range) {
  ClosedPages &all = closedPages();
  const std::lock_guard lock(all.mutex);
  if (all.toAll.size() >= kMostClosedRanges)
    return;
  all.toAll.emplace(range.data(), range.size());
  mprotect(range.data(), range.size(), PROT_NONE);
}

void openPages(std::span<char> range) {
  ClosedPages &all = closedPages();
  const std::lock_guard lock(all.mutex);
  for (ClosedPages::Ranges *ranges : {&all.toHost, &all.toAll})
    for (auto each = ranges->lower_bound(range.data());
         each != ranges->end() && each->first < range.data() + range.size();
         each = ranges->erase(each))
      pkey_mprotect(each->first, each->second, kReadWrite,
                    all.hasKey() ? 0 : -1);
}

bool isClosed(const char *address) {
  ClosedPages &all = closedPages();
  const std::lock_guard lock(all.mutex);
  for (const ClosedPages::Ranges *ranges : {&all.toHost, &all.toAll})
    if (auto found = ranges->upper_bound(address); found != ranges->begin()) {
      const auto &[start, bytes] = *--found;
      if (address < start + bytes)
        return true;
    }
  return false;
}

} // namespace gantry::cpu::check
