// Finds ptxas, runs it, and reads what its option -v prints.

#include "cpu/compiler/ptxas/Ptxas.h"

#include "cpu/compiler/jit/DiskCache.h"
#include "runtime/support/Error.h"
#include "runtime/support/os/Library.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

using namespace llvm;

namespace gantry::cpu::ptxas {
namespace {

/// Looks where the engine looks for a toolkit, and then on the path.
std::string findProgram() {
  std::vector<std::string> toolkits;
  for (const char *variable : {"CUDA_ROOT", "CUDA_HOME", "CUDA_PATH"})
    if (const char *folder = std::getenv(variable); folder && *folder)
      toolkits.emplace_back(folder);
  toolkits.insert(toolkits.end(),
                  {siblingPath("../deps/toolkit"),
                   siblingPath("../../nvidia/cu13"), "/usr/local/cuda"});
  for (const std::string &toolkit : toolkits)
    if (std::string path = toolkit + "/bin/ptxas"; sys::fs::can_execute(path))
      return path;
  const ErrorOr<std::string> found = sys::findProgramByName("ptxas");
  if (!found)
    fail("there is no ptxas; set CUDA_HOME or, beside the Python package, "
         "install nvidia-cuda-nvcc");
  return *found;
}

class TemporaryFile {
public:
  explicit TemporaryFile(const char *suffix, std::string_view contents = "") {
    int descriptor = -1;
    std::error_code error =
        sys::fs::createTemporaryFile("gantry", suffix, descriptor, path);
    if (!error) {
      remover.setFile(path);
      raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
      stream << contents;
      stream.close();
      error = stream.error();
      stream.clear_error();
    }
    if (error)
      fail("cannot write a temporary file for ptxas: ", error.message());
  }

  SmallString<128> path;

private:
  FileRemover remover;
};

std::string run(const std::string &program, std::string_view ptx,
                const std::string &chip) {
  const TemporaryFile input("ptx", ptx), output("cubin"), log("txt");
  std::string reason;
  const int status = sys::ExecuteAndWait(
      program,
      {program, "-v", "--gpu-name", chip, input.path, "-o", output.path},
      std::nullopt, {StringRef(), log.path.str(), log.path.str()}, 0, 0,
      &reason);
  const auto printed = MemoryBuffer::getFile(log.path);
  const StringRef text = printed ? (*printed)->getBuffer() : "";
  if (status != 0)
    fail("ptxas failed: ", reason, text.split('\n').first.str());
  return text.str();
}

/// Sets `number` if the line has one just before `unit`.
void readBefore(StringRef line, StringRef unit, unsigned &number) {
  if (const auto [before, after] = line.split(unit); before != line)
    before.substr(before.rfind(' ') + 1).getAsInteger(10, number);
}

std::map<std::string, Usage> parse(StringRef printed) {
  std::map<std::string, Usage> all;
  Usage *kernel = nullptr, *described = nullptr;
  for (const StringRef line : split(printed, '\n')) {
    if (const StringRef name = line.split("entry function '").second;
        !name.empty())
      kernel = &all[name.split('\'').first.str()];
    if (const StringRef name = line.split("Function properties for ").second;
        !name.empty())
      described = all.contains(name.str()) ? &all[name.str()] : nullptr;
    if (described && line.contains("stack frame")) {
      readBefore(line, " bytes stack frame", described->stackBytes);
      readBefore(line, " bytes spill stores", described->spillStoreBytes);
      readBefore(line, " bytes spill loads", described->spillLoadBytes);
    }
    if (kernel && line.contains(": Used ")) {
      readBefore(line, " registers", kernel->registers);
      readBefore(line, " barriers", kernel->barriers);
    }
  }
  return all;
}

} // namespace

std::map<std::string, Usage> assemble(std::string_view ptx,
                                      const std::string &chip) {
  const std::string program = findProgram();
  sys::fs::file_status file;
  std::ignore = sys::fs::status(program, file);
  const std::string key = jit::cacheKey(
      {program, chip, ptx,
       concat(file.getSize(), ' ',
              file.getLastModificationTime().time_since_epoch().count())});
  std::optional<std::string> printed = jit::findInCache(key);
  if (!printed) {
    printed = run(program, ptx, chip);
    jit::storeInCache(key, *printed);
  }
  return parse(*printed);
}

} // namespace gantry::cpu::ptxas
