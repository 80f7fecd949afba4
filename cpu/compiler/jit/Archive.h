// Serialises the compiler's results for the disk cache, and deserialises them.
// One function lists a type's fields for both directions. The bytes are read
// only by the build that wrote them, and have passed a checksum, so they have
// no version and are not validated.

#ifndef GANTRY_CPU_COMPILER_JIT_ARCHIVE_H
#define GANTRY_CPU_COMPILER_JIT_ARCHIVE_H

#include "cpu/abi/Instrumentation.h"
#include "cpu/abi/Loops.h"
#include "cpu/abi/Probes.h"

#include <cstring>

namespace gantry::cpu::jit {

class Archive {
public:
  /// Makes an archive that appends to `written`.
  Archive() = default;
  /// Makes an archive that reads these bytes, which it borrows.
  explicit Archive(std::string_view stored) : isReading(true), unread(stored) {}

  template <typename... Fields>
  void operator()(Fields &...fields) {
    (transfer(fields), ...);
  }

  const bool isReading = false;
  std::string written;
  /// It becomes false if a host address cannot be written in a form that holds
  /// in another process, or if the library that it refers to is not loaded in
  /// this one. The result must then be discarded.
  bool isValid = true;

private:
  void transferBytes(void *start, size_t bytes) {
    if (isReading)
      unread.remove_prefix(unread.copy(static_cast<char *>(start), bytes));
    else
      written.append(static_cast<const char *>(start), bytes);
  }

  /// Copies the value's bytes, so its type must hold no pointer.
  template <typename T>
    requires std::is_trivially_copyable_v<T>
  void transfer(T &value) {
    transferBytes(&value, sizeof value);
  }

  template <typename T>
  void transfer(std::vector<T> &all) {
    size_t count = all.size();
    transfer(count);
    all.resize(count);
    for (T &each : all)
      transfer(each);
  }

  template <typename T, typename Less>
  void transfer(std::map<std::string, T, Less> &all) {
    std::vector<std::pair<std::string, T>> pairs(all.begin(), all.end());
    transfer(pairs);
    all.insert(pairs.begin(), pairs.end());
  }

  template <typename T>
  void transfer(std::pair<std::string, T> &pair) {
    (*this)(pair.first, pair.second);
  }

  void transfer(std::string &text);
  void transfer(void *&address);
  void transfer(check::Site &site);
  void transfer(simt::SharedBuffer &buffer);
  void transfer(check::ModuleInfo::Global &global);
  void transfer(profile::ProbeTable &table);
  void transfer(Program::Global &global);
  void transfer(Kernel &kernel);
  /// A Program or a Code must be written before it is linked.
  void transfer(Program &program);
  void transfer(loops::Code &code);

  std::string_view unread;
};

} // namespace gantry::cpu::jit

#endif // GANTRY_CPU_COMPILER_JIT_ARCHIVE_H
