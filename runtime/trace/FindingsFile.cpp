// Keeps the file of findings. Each write ends with the closing bracket, and the
// next begins on top of it, so the file is whole JSON however the process ends.

#include "runtime/trace/FindingsFile.h"

#include "gantry/process.h"
#include "runtime/support/os/Fork.h"
#include "runtime/support/os/System.h"
#include "runtime/support/process/ErrorPolicy.h"
#include "runtime/support/process/Ranks.h"
#include "runtime/support/process/Settings.h"
#include "runtime/trace/FileName.h"

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <utility>

/// The first library that needs the file supplies this, and the others call it
/// through gantry_process_v1, so only plain C passes between them.
struct GantryFindings {
  /// With no bytes, it only creates the file.
  void (*add)(const char *object, size_t bytes);
};

namespace gantry {
namespace {

class FindingsFile {
public:
  FindingsFile() { ForkWatch::start(); }

  void add(std::string_view object) {
    if (ForkWatch::inChild())
      return;
    std::unique_lock lock(mutex);
    int error = std::exchange(isStarted, true) ? 0 : create();
    if (file && !object.empty())
      error = append(concat(std::exchange(separator, ",\n"), object));
    lock.unlock();
    if (error)
      reportError(concat(
          "cannot write the file '", path, "' that GANTRY_FINDINGS asks for: ",
          error == ESPIPE ? "it must be a file, not a pipe or a terminal"
                          : std::strerror(error)));
  }

private:
  /// These two return zero, or else an errno value.
  int create() {
    // Opening a named pipe would wait for a reader.
    if (std::error_code absent; std::filesystem::is_fifo(path, absent))
      return ESPIPE;
    file = openBinaryFile(path, FileAccess::Write);
    return file ? append("[") : errno;
  }

  int append(std::string text) {
    constexpr std::string_view closing = "\n]\n";
    text += closing;
    if (std::fwrite(text.data(), 1, text.size(), file) == text.size() &&
        std::fflush(file) == 0 &&
        std::fseek(file, -static_cast<long>(closing.size()), SEEK_CUR) == 0)
      return 0;
    const int error = errno;
    std::fclose(std::exchange(file, nullptr));
    return error;
  }

  const std::string path = trace::fileName(settings().findings, globalRank());
  std::mutex mutex;
  bool isStarted = false;
  std::FILE *file = nullptr;
  const char *separator = "\n";
};

void addToOwnFile(const char *object, size_t bytes) {
  // It is never destroyed, since threads may write while the process exits.
  static FindingsFile &only = *new FindingsFile;
  only.add({object, bytes});
}

constinit GantryFindings ownFindings = {addToOwnFile};

} // namespace

void startFindingsFile() { addToFindingsFile(""); }

void addToFindingsFile(std::string_view object) {
  if (settings().findings.empty())
    return;
  const std::atomic_ref slot(gantry_process_v1.findings);
  const GantryFindings *none = nullptr;
  slot.compare_exchange_strong(none, &ownFindings);
  slot.load()->add(std::to_address(object.begin()), object.size());
}

} // namespace gantry
