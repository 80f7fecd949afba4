// Uses the option registry when it is called, but not when it is loaded.

#include "llvm/Support/CommandLine.h"

extern "C" void parseOptions() {
  const char *arguments[] = {"plugin"};
  llvm::cl::ParseCommandLineOptions(1, arguments);
}
