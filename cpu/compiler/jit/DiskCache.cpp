// An entry is one file, which is written under another name and then renamed,
// so processes need no lock. It ends with a checksum of its key and its
// contents. LLVM's pruner removes the entries that were used least recently.

#include "cpu/compiler/jit/DiskCache.h"

#include "cpu/compiler/jit/LoadedObjects.h"
#include "runtime/support/Text.h"
#include "runtime/support/process/CrashGuard.h"
#include "runtime/support/process/ErrorPolicy.h"
#include "runtime/support/process/Settings.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/CachePruning.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/TargetParser/Host.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace llvm;

namespace gantry::cpu::jit {
namespace {

/// LLVM's pruner removes only files whose names begin so.
constexpr const char *kEntryPrefix = "/llvmcache-";
constexpr size_t kDigestLetters = 40;

std::string digestOf(ArrayRef<std::string_view> parts) {
  BLAKE3 hash;
  for (const std::string_view part : parts) {
    hash.update(concat(part.size(), ':'));
    hash.update(part);
  }
  return toHex(hash.final<kDigestLetters / 2>(), /*LowerCase=*/true);
}

/// An entry is code that will run, so nobody else may have been able to write
/// it.
bool isPrivate(const struct stat &status) {
  return status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

uint64_t cacheCapacity() { return uint64_t{settings().kernelCacheMib} << 20; }

/// Returns the folder of the entries, or an empty name. A home that cannot be
/// written is common, and no reason for a warning, but a folder that the user
/// has named is.
std::string prepareFolder() {
  SmallString<128> folder(settings().kernelCache);
  const bool isNamed = !folder.empty();
  if (cacheCapacity() == 0 ||
      (!isNamed && (!sys::path::cache_directory(folder) ||
                    !sys::path::is_absolute(folder))))
    return "";
  sys::path::append(folder, isNamed ? "" : "gantry", "kernels");
  std::error_code error = sys::fs::make_absolute(folder);
  if (!error)
    error = sys::fs::create_directories(folder, /*IgnoreExisting=*/true,
                                        sys::fs::owner_all);
  struct stat status = {};
  if (!error && stat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
      isPrivate(status))
    return std::string(folder);
  if (isNamed || !error)
    warn(concat("compiled kernels are not kept in ", folder.c_str(), ": ",
                error ? error.message()
                      : "it must be a folder that only this user can write"));
  return "";
}

const std::string &cacheFolder() {
  static const std::string folder = prepareFolder();
  return folder;
}

std::string describeProcessor() {
  std::vector<std::string> features = {sys::getHostCPUName().str()};
  for (const auto &[name, isPresent] : sys::getHostCPUFeatures())
    if (isPresent)
      features.push_back(name.str());
  llvm::sort(features);
  return llvm::join(features, ",");
}

bool writeWhole(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written =
        sys::RetryAfterSignal(-1, write, file, bytes.data(), bytes.size());
    if (written <= 0)
      return false;
    bytes.remove_prefix(written);
  }
  return true;
}

/// Pruning reads the whole folder. So that is done only if nobody has lately,
/// or if this process has since written a good part of the capacity.
void pruneAfterWriting(size_t bytes) {
  static std::atomic<uint64_t> unpruned;
  CachePruningPolicy policy;
  policy.Interval = std::chrono::seconds(10);
  unpruned += bytes;
  if (unpruned > cacheCapacity() / 8) {
    unpruned = 0;
    policy.Interval = std::chrono::seconds(0);
  }
  policy.Expiration = std::chrono::days(30);
  policy.MaxSizeBytes = cacheCapacity() / 8 * 7;
  policy.MaxSizePercentageOfAvailableSpace = 50;
  policy.MaxSizeFiles = 50'000;
  // It is a fatal error of LLVM's if the folder goes away meanwhile.
  runGuarded([&] { (void)pruneCache(cacheFolder(), policy); });
}

} // namespace

std::string cacheKey(std::initializer_list<std::string_view> parts) {
  static const std::optional<PlaceInObject> own =
      placeOf(reinterpret_cast<void *>(&cacheKey));
  static const std::string processor = describeProcessor();
  if (!own || cacheFolder().empty())
    return "";
  SmallVector<std::string_view> all = {own->buildId, processor};
  all.append(parts);
  return digestOf(all);
}

std::optional<std::string> findInCache(const std::string &key) {
  const int file = key.empty()
                       ? -1
                       : open(concat(cacheFolder(), kEntryPrefix, key).c_str(),
                              O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0)
    return std::nullopt;
  const scope_exit closer([&] { close(file); });
  struct stat status = {};
  if (fstat(file, &status) != 0 || !isPrivate(status) ||
      static_cast<uint64_t>(status.st_size) > cacheCapacity())
    return std::nullopt;
  std::string entry(status.st_size, '\0');
  if (entry.size() < kDigestLetters ||
      read(file, entry.data(), entry.size()) != status.st_size)
    return std::nullopt;
  const std::string checksum = entry.substr(entry.size() - kDigestLetters);
  entry.resize(entry.size() - kDigestLetters);
  if (checksum != digestOf({key, entry}))
    return std::nullopt;
  futimens(file, nullptr); // Many file systems do not record reads.
  return entry;
}

void storeInCache(const std::string &key, std::string_view contents) {
  // A write past the process's limit on the size of files would end it with a
  // signal.
  rlimit limit = {};
  getrlimit(RLIMIT_FSIZE, &limit);
  if (key.empty() ||
      contents.size() + kDigestLetters >
          std::min<uint64_t>(cacheCapacity() / 8, limit.rlim_cur))
    return;
  const std::string path = concat(cacheFolder(), kEntryPrefix, key);
  std::string draft = path + ".XXXXXX";
  const int file = mkostemp(draft.data(), O_CLOEXEC);
  if (file < 0)
    return;
  const bool isWritten =
      writeWhole(file, contents) && writeWhole(file, digestOf({key, contents}));
  if (close(file) != 0 || !isWritten ||
      rename(draft.c_str(), path.c_str()) != 0)
    unlink(draft.c_str());
  pruneAfterWriting(contents.size());
}

} // namespace gantry::cpu::jit
