// Asks /proc which process is tracing this one.

#include "runtime/support/os/Debugger.h"

#include "runtime/support/Text.h"
#include "runtime/support/os/KernelFile.h"

namespace gantry {

bool hasDebugger() {
  constexpr std::string_view field = "TracerPid:";
  const std::string status = readKernelFile("/proc/self/status");
  for (const std::string_view line : splitFields(status, '\n')) {
    if (!line.starts_with(field))
      continue;
    const std::string name = readKernelFile(
        concat("/proc/", trim(line.substr(field.size())), "/comm"));
    return name.find("gdb") != std::string::npos ||
           name.find("lldb") != std::string::npos;
  }
  return false;
}

void stopInDebugger() { __asm__ volatile("int3"); }

} // namespace gantry
