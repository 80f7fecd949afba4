// Implements DriverCore's modules, and checks, packs and queues the launches of
// their kernels.

#include "cpu/api/common/DriverCore.h"
#include "cpu/device/Loader.h"
#include "runtime/support/os/AddressSpace.h"

#include <cstring>

namespace gantry::cpu {
namespace {

/// Copies arguments that the caller has already packed, and passed in the list
/// of options `extra`.
std::vector<char> copyPacked(const Kernel &kernel, void **extra, void *end) {
  constexpr uintptr_t bufferOption = 1, sizeOption = 2;
  const char *buffer = nullptr;
  const size_t *bytes = nullptr;
  for (; *extra != end; extra += 2) {
    const auto option = reinterpret_cast<uintptr_t>(*extra);
    if (option == bufferOption)
      buffer = static_cast<const char *>(extra[1]);
    else if (option == sizeOption)
      bytes = static_cast<const size_t *>(extra[1]);
    else
      throw ApiError(Status::InvalidValue, "unknown option in 'extra'");
  }
  require(buffer && bytes && *bytes >= kernel.argumentBytes,
          Status::InvalidValue, "'extra' must give a buffer of ",
          kernel.argumentBytes, " bytes");
  return {buffer, buffer + kernel.argumentBytes};
}

std::vector<char> pack(const Kernel &kernel, void **params) {
  std::vector<char> packed(kernel.argumentBytes);
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    require(params && params[i], Status::InvalidValue, "argument ", i, " of ",
            kernel.parameters.size(), " is missing");
    std::memcpy(packed.data() + kernel.parameters[i].offset, params[i],
                kernel.parameters[i].bytes);
  }
  return packed;
}

void checkShape(const Kernel &kernel, const Dim3 &grid, const Dim3 &block,
                const LaunchRules &rules) {
  for (size_t axis = 0; axis < 3; ++axis) {
    require(grid[axis] >= 1 && grid[axis] <= rules.maxGrid[axis],
            Status::InvalidValue, "the grid size ", grid[axis],
            " is out of range");
    require(block[axis] >= 1 && block[axis] <= rules.maxBlock[axis],
            Status::InvalidValue, "the block size ", block[axis],
            " is out of range");
  }
  require(block[0] * block[1] * block[2] <= kernel.maxThreads,
          rules.overKernelLimit, "the block has more than ", kernel.maxThreads,
          " threads");
  if (kernel.requiredBlock[0] != 0 && block != kernel.requiredBlock)
    throw ApiError(Status::InvalidValue, "the block is ", join(block, " x "),
                   ", but the kernel requires ",
                   join(kernel.requiredBlock, " x "));
}

} // namespace

std::string_view imageAt(const void *start) {
  require(start, Status::InvalidValue, "the image is null");
  return {static_cast<const char *>(start), readableBytes(start)};
}

std::string_view wholeBitcode(std::string_view image) {
  const std::optional<size_t> size = image::declaredSize(image);
  if (!size)
    throw ApiError(Status::InvalidImage, "the bitcode is cut short or corrupt");
  return image.substr(0, *size);
}

std::shared_ptr<const Program> compileBitcode(
    std::string_view language, std::string_view image,
    const std::function<simt::Form(std::string_view, llvm::LLVMContext &)>
        &frontEnd) {
  const std::string_view bitcode = wholeBitcode(image);
  try {
    return loadProgram({language, bitcode}, [&](llvm::LLVMContext &context) {
      return frontEnd(bitcode, context);
    });
  } catch (const std::exception &error) {
    throw ApiError(Status::InvalidImage, error.what());
  }
}

void *Module::find(const char *name) const {
  require(name, Status::InvalidValue, "the name is null");
  const auto found = std::ranges::find(program->kernels, name, &Kernel::name);
  return found == program->kernels.end()
             ? nullptr
             : functions[found - program->kernels.begin()];
}

void *DriverCore::addModule(int device, std::shared_ptr<const Program> program,
                            int sharedLimit) {
  auto module = std::make_shared<Module>();
  for (const Kernel &kernel : program->kernels) {
    auto function = std::make_shared<Function>();
    function->device = device;
    function->program = program;
    function->kernel = &kernel;
    function->dynamicSharedLimit = sharedLimit - kernel.staticSharedBytes;
    module->functions.push_back(functions.add(std::move(function)));
  }
  module->device = device;
  module->program = std::move(program);
  return modules.add(std::move(module));
}

bool DriverCore::isInGlobal(const char *start, size_t bytes) {
  return modules.hasAny([&](const Module &module) {
    return std::ranges::any_of(module.program->globals, [&](const auto &named) {
      const Program::Global &global = named.second;
      const size_t offset = reinterpret_cast<uintptr_t>(start) -
                            reinterpret_cast<uintptr_t>(global.address);
      return offset < global.bytes && bytes <= global.bytes - offset;
    });
  });
}

void DriverCore::unloadModule(const void *handle) {
  const std::shared_ptr<Module> module = modules.get(handle);
  synchronize(module->device);
  for (const void *function : module->functions)
    functions.remove(function);
  modules.remove(handle);
}

KernelCall DriverCore::prepareLaunch(const Queue &queue,
                                     const Function &function,
                                     const LaunchRequest &request,
                                     const LaunchRules &rules) {
  require(function.device == queue.device, Status::InvalidHandle,
          "the function is on device ", function.device,
          " and the stream on device ", queue.device);
  const Kernel &kernel = *function.kernel;
  checkShape(kernel, request.grid, request.block, rules);
  const unsigned sharedLimit = function.dynamicSharedLimit.load();
  require(request.sharedBytes <= sharedLimit, Status::InvalidValue,
          "the function allows ", sharedLimit,
          " bytes of dynamic shared memory");
  require(!request.params || !request.extra, Status::InvalidValue,
          "both 'kernelParams' and 'extra' are given");
  devices.flushOutput();
  static std::atomic<uint32_t> launches;
  return {kernel,
          request.grid,
          request.block,
          request.extra ? copyPacked(kernel, request.extra, rules.endOfExtra)
                        : pack(kernel, request.params),
          request.sharedBytes,
          ++launches};
}

void DriverCore::launch(const std::shared_ptr<Queue> &queue,
                        const std::shared_ptr<Function> &function,
                        KernelCall call, Launcher launcher) {
  auto enqueue = [this, launcher](const std::shared_ptr<Queue> &on,
                                  std::shared_ptr<const Program> program,
                                  KernelCall packed) {
    if (launcher)
      launcher(on, std::move(program), std::move(packed));
    else
      devices.launch(on, std::move(program), std::move(packed));
  };
  if (!captures.intercepts(*queue))
    return enqueue(queue, function->program, std::move(call));

  Command command = {
      concat("kernel '", call.kernel.name, '\''),
      [enqueue, program = function->program,
       call](const std::shared_ptr<Queue> &on) { enqueue(on, program, call); },
      function};
  // The arguments have no types here, so any aligned word may be a pointer.
  for (size_t at = 0; at + sizeof(void *) <= call.arguments.size();
       at += sizeof(void *)) {
    const void *word = nullptr;
    std::memcpy(&word, &call.arguments[at], sizeof word);
    command.uses(devices.memory, word);
  }
  captures.add(*queue, std::move(command));
}

} // namespace gantry::cpu
