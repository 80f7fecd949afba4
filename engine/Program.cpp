// Takes a program's steps in order, each on demand.

#include "engine/Program.h"

#include "engine/CompilerThread.h"
#include "engine/call/Checks.h"
#include "engine/call/Signatures.h"
#include "engine/jit/Exports.h"
#include "engine/jit/Thunks.h"
#include "engine/lowering/pipeline/Pipeline.h"
#include "engine/lowering/pipeline/UserPasses.h"
#include "runtime/support/Error.h"
#include "runtime/support/process/Settings.h"
#include "runtime/trace/FindingsFile.h"

#include "llvm-c/ErrorHandling.h"

#include <utility>

namespace gantry::engine {

Program::Program(std::string_view source, const std::string &fileName,
                 Options given, MessageSink messages)
    : options(std::move(given)), sink(std::move(messages)), libraries(options),
      callDispatcher(options.check) {
  static std::once_flag once;
  std::call_once(once, [] {
    initializeBackends();
    LLVMInstallFatalErrorHandler(abandonGuardedCode);
  });
  compileStep("parsing", [&] {
    module = std::make_unique<Module>(source, fileName, options, sink);
  });
  compileStep("running the given passes", [&] {
    if (options.callable) {
      protectTensorArguments(module->root());
      noteRestrictedArguments(module->root());
    }
    userPasses = chooseUserPasses(module->root(), options);
    module->run(userPasses);
    if (!options.chip.empty())
      module->detachTargets();
    summary = summarize(module->root());
    if (options.callable) {
      passMemrefsAsDescriptors(module->root());
      signatures = signaturesOf(module->root());
    }
  });
  // A choice that cannot be met is an error even if the program has no kernel.
  if (options.target || !options.chip.empty())
    target();
}

Program::~Program() {
  if (!isConstructed)
    return;
  const CheckedScope checks(options.check);
  // A task that is still running may yet launch a kernel.
  libraries.finishOwn();
  timer.finish();
  running->find<void (*)()>(kDestructSymbol)();
  libraries.finishListed();
}

void Program::compileStep(const char *activity,
                          const std::function<void()> &step) {
  if (std::exchange(failed, true))
    fail("the program cannot be used after an earlier error");
  const std::optional<Crash> crash = runOnCompilerThread(step);
  if (!crash) {
    failed = false;
    return;
  }
  if (module)
    module->reportCrash();
  // The module and the code may be half changed, so even destroying them is not
  // safe.
  std::ignore = module.release();
  std::ignore = code.release();
  if (crash->kind == Crash::Kind::Abandoned)
    fail("LLVM gave up while ", activity, ": ", trim(crash->reason));
  fail("MLIR, LLVM or a plugin crashed while ", activity,
       "; --mlir-print-ir-before-all shows the last pass to start");
}

const Target &Program::target() {
  if (!chosenTarget)
    chosenTarget = &chooseTarget(options, summary, libraries);
  return *chosenTarget;
}

const std::string &Program::passes() {
  if (!chosenPasses) {
    if (summary.hasKernelSource())
      device = chooseDevice(target(), options, libraries);
    chosenPasses = choosePasses(summary, device, options);
  }
  return *chosenPasses;
}

const Module &Program::lowered() {
  if (!isLowered || !module) {
    const std::string &list = passes();
    compileStep("lowering", [&] {
      module->lower(list);
      locations = symbolLocationsOf(module->root());
      isLowered = true;
    });
  }
  return *module;
}

const HostCode &Program::hostCode() {
  if (!code) {
    const Module &input = lowered();
    compileStep("optimising the host code", [&] {
      code = std::make_unique<HostCode>(input, options, locations);
    });
  }
  return *code;
}

const std::string &Program::object() {
  if (objectBytes.empty()) {
    const HostCode &input = hostCode();
    compileStep("compiling the host code",
                [&] { objectBytes = input.compile(); });
  }
  return objectBytes;
}

Addresses Program::resolveImports() {
  std::vector<Import> imports = importsOf(object());
  const bool timed = std::erase_if(imports, [](const Import &import) {
    return import.name == kTimerSymbol || import.name == kBeforeLaunchSymbol ||
           import.name == kAfterLaunchSymbol;
  });
  if (timed)
    std::ranges::copy(Timer::imports(), std::back_inserter(imports));
  if (options.callable)
    callDispatcher.adjust(imports);
  Addresses hooks = checkHooks();
  std::erase_if(imports, [&](const Import &import) {
    return hooks.contains(import.name);
  });
  const bool usesGpu =
      std::ranges::any_of(imports, isWrapperSymbol, &Import::name);
  Addresses addresses =
      libraries.resolve(imports, usesGpu ? &target() : nullptr, locations);
  if (timed && !timer.bind(addresses) && !std::exchange(hasWarnedUntimed, true))
    sink("gantry: warning: the kernels are not timed, since the GPU wrapper is "
         "not Gantry's\n");
  if (options.callable)
    callDispatcher.bind(addresses);
  addresses.merge(hooks);
  return addresses;
}

const LoadedObject &Program::linked() {
  if (!running) {
    const Addresses imports = resolveImports();
    // Neither a pass nor an empty list of findings may come of a GPU's run.
    const bool promisesChecks =
        options.check || (settings().check && !settings().findings.empty());
    const bool usesGpu = std::ranges::any_of(imports, isWrapperSymbol,
                                             &Addresses::value_type::first);
    if (usesGpu && (promisesChecks || !options.profile.empty()))
      requireCpuDevice(target(), libraries,
                       promisesChecks ? "checked" : "profiled");
    if (!options.profile.empty() && !device.target && usesGpu)
      fail("the program has no gpu.module or gpu.launch left to add a profile "
           "to; for one that is lowered already, set GANTRY_PROFILE");
    if (options.isProfiled() && !usesGpu)
      sink(
          "gantry: warning: the program has no kernel, so it has no profile\n");
    warnIfMathIsMissing();
    running =
        std::make_unique<LoadedObject>(object(), imports, options.lineTables);
  }
  return *running;
}

const LoadedObject &Program::loaded() {
  const LoadedObject &result = linked();
  if (std::exchange(isConstructed, true))
    return result;
  if (options.isChecked())
    startFindingsFile();
  const CheckedScope checks(options.check);
  result.find<void (*)()>(kConstructSymbol)();
  return result;
}

void Program::warnIfMathIsMissing() {
  if (!device.target)
    return;
  const std::string advice = device.target->adviceOnMissingMath(device);
  if (!advice.empty() &&
      text("mlir").find(device.target->mathPrefix) != std::string::npos)
    sink(concat("gantry: warning: ", advice, '\n'));
}

std::string Program::wrapperPath() {
  resolveImports();
  for (const std::string &path : libraries.paths(chosenTarget))
    if (targetOfWrapper(path))
      return path;
  return "";
}

std::string Program::text(std::string_view kind) {
  if (kind == "pipeline") {
    std::vector<std::string> lists = {userPasses, passes()};
    std::erase(lists, "");
    return concat("builtin.module(", join(lists, ","), ")\n");
  }
  if (kind == "mlir")
    return lowered().print();
  if (kind == "isa")
    return join(kernelAssemblyOf(lowered().root()), "\n");
  if (kind == "llvm")
    return hostCode().print();
  if (kind == "timings")
    return timer.report();
  if (kind == "wrapper")
    return wrapperPath();
  if (kind == "target")
    return std::string(target().name);
  if (kind == "imports") {
    std::string names;
    for (const Import &import : importsOf(object()))
      names += import.name + '\n';
    return names;
  }
  if (kind == "signatures") {
    if (!options.callable)
      fail("the text 'signatures' needs the option 'callable'");
    return keepHostFunctions(signatures, lowered().root());
  }
  fail("there is no text '", kind,
       "'; use one of: pipeline, mlir, isa, llvm, timings, signatures, "
       "wrapper, target, imports");
}

void Program::write(std::string_view kind, const std::string &path) {
  if (kind == "object")
    writeFile(path, object());
  else if (kind == "executable")
    writeExecutable(path);
  else
    writeFile(path, text(kind));
}

void Program::writeExecutable(const std::string &path) {
  if (options.entry.empty() || options.timeKernels)
    fail("an executable needs an entry point, and cannot time its kernels");
  if (options.callable)
    fail("a callable program cannot be an executable");
  if (options.check)
    fail("an executable cannot ask for checks; make it and run it with "
         "GANTRY_CHECK=1");
  if (!options.profile.empty())
    fail("an executable cannot ask for a profile; make it and run it with "
         "GANTRY_PROFILE set");
  resolveImports();
  linkExecutable(object(), libraries.paths(chosenTarget), path);
  if (device.format == "llvm" && options.format.empty() &&
      settings().device == DeviceChoice::Auto)
    sink(concat("gantry: there is no GPU here, so '", path,
                "' has kernels for the CPU device only. For a GPU, use --chip "
                "and --format=",
                device.target->gpuFormat, ".\n"));
}

int Program::run() {
  if (options.entry.empty())
    fail("the option 'entry' is not set");
  const auto start = loaded().find<int (*)()>(kStartSymbol);
  const CheckedScope checks(options.check);
  const auto began = Timer::Clock::now();
  const int status = start();
  if (options.timeKernels)
    timer.addRun(options.entry, Timer::Clock::now() - began);
  return status;
}

GantryPackedFunction Program::lookUp(const std::string &name) {
  const auto function =
      loaded().find<GantryPackedFunction>(kPackedPrefix + name);
  if (!function)
    fail("the program has no function '", name, '\'');
  return function;
}

} // namespace gantry::engine
