// isolation-host local|global KERNELS.bc LIBRARY...
//
// A program with an LLVM of its own. It loads the libraries in order, checks
// that loading had no effect, uses each one, and then uses its own LLVM again.

#include "gantry/gpu.h"

#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/MemoryBuffer.h"

#include <dlfcn.h>
#include <filesystem>
#include <set>

namespace {

// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
llvm::cl::opt<int> level("isolation-level");

std::vector<void *> libraries;

void require(bool holds, const char *otherwise) {
  if (holds)
    return;
  std::fprintf(stderr, "isolation-host: %s\n", otherwise);
  std::exit(2);
}

template <typename Function>
Function *find(const char *name) {
  for (void *library : libraries)
    if (void *address = dlsym(library, name))
      return reinterpret_cast<Function *>(address);
  require(false, name);
  return nullptr;
}

#define GPU(name) find<decltype(name)>(#name)

int64_t result;
std::unique_ptr<llvm::MemoryBuffer> image;

/// Runs as an async task. The kernel is compiled by the CPU device's LLVM.
void launchKernel(void *token) {
  void *module = GPU(mgpuModuleLoad)(
      const_cast<char *>(image->getBufferStart()), image->getBufferSize());
  void *stream = GPU(mgpuStreamCreate)(), *address = &result;
  int value = 42;
  void *params[] = {&address, &value};
  GPU(mgpuMemHostRegister)(address, sizeof result);
  GPU(mgpuLaunchKernel)(GPU(mgpuModuleGetFunction)(module, "store"), 1, 1, 1, 1,
                        1, 1, 0, stream, params, nullptr, 2);
  GPU(mgpuStreamSynchronize)(stream);
  find<void(void *)>("mlirAsyncRuntimeEmplaceToken")(token);
}

} // namespace

int main(int argc, char **argv) {
  require(argc > 3, "usage: isolation-host local|global KERNELS.bc LIBRARY...");
  const int scope =
      std::string_view(argv[1]) == "global" ? RTLD_GLOBAL : RTLD_LOCAL;
  llvm::LLVMContext context;
  const size_t options = llvm::cl::getRegisteredOptions().size();

  std::set<void *> sharedStates;
  for (int i = 3; i < argc; ++i) {
    void *library = dlopen(argv[i], RTLD_NOW | scope);
    require(library, library ? "" : dlerror());
    libraries.push_back(library);
    sharedStates.insert(dlsym(library, "gantry_process_v1"));
  }
  require(sharedStates.size() == 1 && *sharedStates.begin(),
          "the libraries do not share one gantry_process_v1");
  require(std::distance(std::filesystem::directory_iterator("/proc/self/task"),
                        {}) == 1,
          "loading started a thread");

  image = std::move(*llvm::MemoryBuffer::getFile(argv[2]));
  void *token = find<void *()>("mlirAsyncRuntimeCreateToken")();
  find<void(void *, void (*)(void *))>("mlirAsyncRuntimeExecute")(token,
                                                                  launchKernel);
  find<void(void *)>("mlirAsyncRuntimeAwaitToken")(token);
  find<void(int64_t)>("printI64")(result);
  // 1.5 + 1.5 as IEEE half, through the APFloat wrappers' LLVM.
  const uint64_t sum = find<uint64_t(int32_t, uint64_t, uint64_t)>(
      "_mlir_apfloat_add")(0, 0x3e00, 0x3e00);

  require(llvm::cl::getRegisteredOptions().size() == options,
          "a library registered options with the host's LLVM");
  const char *arguments[] = {"host", "-isolation-level=7"};
  llvm::cl::ParseCommandLineOptions(2, arguments);
  const llvm::Module module("own", context);
  std::printf(" %x %d %s\n", static_cast<unsigned>(sum), level.getValue(),
              module.getModuleIdentifier().c_str());
}
