// gantry-exec: sets up the environment in which libcuda.so.1 is the CPU device,
// and becomes the command. So the command's signals and status are its own.

#include "runtime/support/Error.h"
#include "runtime/support/os/Library.h"
#include "runtime/support/process/Output.h"
#include "runtime/support/process/Settings.h"
#include "runtime/trace/FileName.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <getopt.h>
#include <map>
#include <unistd.h>

namespace {

using namespace gantry;

constexpr const char *kUsage =
    "usage: gantry-exec [--check] [--chip=CHIP] [--profile=FILE] COMMAND "
    "[ARGUMENT...]\n";
constexpr const char *kHelp = R"(
Runs a command with Gantry's CPU device as its CUDA driver, libcuda.so.1.

  --check       check every kernel; a finding makes the command's status 1
  --chip=CHIP   the chip that the device is, from sm_70 to sm_90, or for
                Gantry's ROCm wrapper one such as gfx90a
  --profile=FILE
                count each kernel's sectors and bank conflicts, and write them
                as a page or, for FILE.json, as JSON; %p is a process's number
  --version     print Gantry's version

The status is the command's. It is 127 if the command is not found, 126 if it
cannot be run, and 125 for an error of gantry-exec's own, as with env.
)";
constexpr int kOwnError = 125, kCannotRun = 126, kNotFound = 127;

using Variables = std::map<std::string, std::string>;

void requireValid(const Variables &chosen) {
  std::vector<std::string> errors;
  parseSettings(
      [&](const char *name) {
        const auto found = chosen.find(name);
        return found == chosen.end() ? nullptr : found->second.c_str();
      },
      errors);
  if (!errors.empty())
    fail("--chip", errors[0].substr(errors[0].find('=')));
}

void setEnvironment(const Variables &chosen) {
  const std::string folder =
      std::filesystem::path(siblingPath("../lib/gantry-cuda"))
          .lexically_normal();
  if (access(concat(folder, "/libcuda.so.1").c_str(), R_OK) != 0)
    fail(folder, "/libcuda.so.1: ", std::strerror(errno));
  if (folder.find_first_of(":;") != std::string::npos)
    fail("the loader cannot search ", folder,
         ", whose name has a colon or a semicolon");
  std::string path = folder;
  for (const auto &[name, value] : chosen) {
    setenv(name.c_str(), value.c_str(), 1);
    if (value.find_first_of(":;") != std::string::npos)
      fail("the path ", value, " must have no colon or semicolon");
    path += concat(':', kSettingInLibraryPath, name, '=', value);
  }
  if (const char *earlier = std::getenv("LD_LIBRARY_PATH"); earlier && *earlier)
    path += concat(':', earlier);
  setenv("LD_LIBRARY_PATH", path.c_str(), 1);
  setenv("TRITON_LIBCUDA_PATH", folder.c_str(), 1);
}

} // namespace

int main(int argc, char **argv) {
  checkOutputAtExit();
  const option options[] = {{"check", no_argument, nullptr, 'c'},
                            {"chip", required_argument, nullptr, 'p'},
                            {"profile", required_argument, nullptr, 'f'},
                            {"help", no_argument, nullptr, 'h'},
                            {"version", no_argument, nullptr, 'v'},
                            {}};
  Variables chosen = {{"GANTRY_DEVICE", "cpu"}};
  int flag;
  while ((flag = getopt_long(argc, argv, "+h", options, nullptr)) == 'c' ||
         flag == 'p' || flag == 'f') {
    if (flag == 'c')
      chosen["GANTRY_CHECK"] = "1";
    else if (trim(optarg).empty())
      break;
    else if (flag == 'f')
      chosen["GANTRY_PROFILE"] = std::filesystem::absolute(optarg);
    else
      chosen[equalsIgnoringCase(trim(optarg).substr(0, 3), "gfx")
                 ? "GANTRY_CPU_AMD_CHIP"
                 : "GANTRY_CPU_NVIDIA_CHIP"] = trim(optarg);
  }
  if (flag == 'h') {
    std::printf("%s%s", kUsage, kHelp);
    return 0;
  }
  if (flag == 'v') {
    std::puts("gantry-exec " GANTRY_VERSION);
    return 0;
  }
  if (flag != -1 || optind == argc) {
    std::fputs(kUsage, stderr);
    return kOwnError;
  }
  try {
    requireValid(chosen);
    setEnvironment(chosen);
    trace::discardEarlierRun(chosen["GANTRY_PROFILE"]);
  } catch (const Error &error) {
    std::fprintf(stderr, "gantry-exec: %s\n", error.what());
    return kOwnError;
  }
  execvp(argv[optind], argv + optind);
  const int why = errno;
  std::fprintf(stderr, "gantry-exec: %s: %s\n", argv[optind],
               std::strerror(why));
  return why == ENOENT ? kNotFound : kCannotRun;
}
