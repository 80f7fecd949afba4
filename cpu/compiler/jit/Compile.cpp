// Takes a module through a front end and the passes to a Program.

#include "cpu/compiler/jit/Compile.h"

#include "cpu/abi/Instrumentation.h"
#include "cpu/compiler/instrument/Instrument.h"
#include "cpu/compiler/instrument/Tracing.h"
#include "cpu/compiler/jit/Archive.h"
#include "cpu/compiler/jit/DiskCache.h"
#include "cpu/compiler/jit/Jit.h"
#include "cpu/compiler/jit/Passes.h"
#include "cpu/compiler/simt/Builder.h"
#include "cpu/exec/calls/FiberCalls.h"
#include "cpu/exec/fibers/Block.h"
#include "runtime/image/Globals.h"
#include "runtime/support/Error.h"
#include "runtime/support/os/Debugger.h"
#include "runtime/support/process/CrashGuard.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace gantry::cpu::jit {
namespace {

/// Collects LLVM's errors, which by default would end the process, and the
/// frame size of each function.
struct Diagnostics : DiagnosticHandler {
  bool handleDiagnostics(const DiagnosticInfo &info) override {
    if (const auto *frame = dyn_cast<DiagnosticInfoStackSize>(&info)) {
      frameBytes[frame->getFunction().getName()] = frame->getStackSize();
    } else if (info.getSeverity() == DS_Error && firstError.empty()) {
      raw_string_ostream stream(firstError);
      DiagnosticPrinterRawOStream printer(stream);
      info.print(printer);
    }
    return true;
  }

  std::string firstError;
  StringMap<size_t> frameBytes;
};

std::string entrySymbol(size_t kernel) { return concat("entry.", kernel); }
std::string globalSymbol(std::string_view name) {
  return concat("global.", name);
}

/// Exports every global, because a kernel that is later compiled as loops must
/// use the same ones. It also lists those that cuModuleGetGlobal can find.
void exportGlobals(Module &module, Program &program) {
  bool isStateless = true;
  for (GlobalVariable &global : module.globals()) {
    if (global.isDeclaration() || global.hasAppendingLinkage())
      continue;
    isStateless &= global.isConstant();
    const std::string name = global.getName().str();
    global.setName(globalSymbol(name));
    program.symbols[global.getName().str()] = nullptr;
    if (!global.hasLocalLinkage())
      program.globals[name].bytes =
          module.getDataLayout().getTypeAllocSize(global.getValueType());
    global.setComdat(nullptr);
    global.setLinkage(GlobalValue::ExternalLinkage);
    global.setVisibility(GlobalValue::DefaultVisibility);
  }
  static char marker = 0;
  if (isStateless)
    program.globals[image::kStatelessMarker] = {&marker, sizeof marker};
}

/// Returns the names of a function and of all that it may call.
std::vector<StringRef> reachedFrom(const Function &entry) {
  SetVector<const Function *> reached;
  reached.insert(&entry);
  for (size_t i = 0; i < reached.size(); ++i)
    for (const Instruction &instruction : instructions(reached[i])) {
      const auto *call = dyn_cast<CallBase>(&instruction);
      if (call && call->getCalledFunction())
        reached.insert(call->getCalledFunction());
      else if (call)
        for (const Function &any : *entry.getParent())
          if (any.hasAddressTaken())
            reached.insert(&any);
    }
  std::vector<StringRef> names;
  for (const Function *function : reached)
    names.push_back(function->getName());
  return names;
}

/// Sizes each kernel's fiber stacks from the frames that the code generator
/// reports. The stacks have no guard pages, because a process may not be
/// allowed enough mappings for them.
void sizeStacks(const Module &module, const StringMap<size_t> &frames,
                Program &program) {
  const size_t privateShadowBytes =
      program.moduleInfo ? program.moduleInfo->privateShadowBytes : 0;
  for (auto [index, kernel] : enumerate(program.kernels)) {
    for (const StringRef name :
         reachedFrom(*module.getFunction(entrySymbol(index))))
      kernel.frameBytes += frames.lookup(name);
    if (kernel.frameBytes > simt::kMaxPrivateBytes + privateShadowBytes)
      fail('\'', kernel.name, "' needs ", kernel.frameBytes,
           " bytes of private memory for each thread; the limit is ",
           simt::kMaxPrivateBytes);
  }
}

void link(std::string_view object, simt::HostSymbols imports,
          Program &program) {
  imports.merge(fiberOperations());
  imports.merge(ptx::fiberCalls());
  simt::HostSymbols exports = program.symbols;
  for (size_t index = 0; index < program.kernels.size(); ++index)
    exports[entrySymbol(index)] = nullptr;

  program.code = linkObject(object, imports, exports, program.isDebuggable);
  for (auto [index, kernel] : enumerate(program.kernels))
    kernel.entry =
        reinterpret_cast<decltype(kernel.entry)>(exports[entrySymbol(index)]);
  for (auto &[name, global] : program.globals)
    if (!global.address)
      global.address = exports[globalSymbol(name)];
  program.symbols = std::move(exports);
  program.symbols.merge(imports);
  if (program.moduleInfo)
    check::finishInstrumentation(program);
}

/// Returns whether the cache has the program. If not, the program is left as it
/// was.
bool loadFromCache(Program &program) {
  const std::optional<std::string> entry = findInCache(program.cacheKey);
  if (!entry)
    return false;
  Archive archive(*entry);
  Program stored;
  std::string object;
  simt::HostSymbols imports;
  archive(stored, object, imports);
  if (!archive.isValid)
    return false;
  stored.cacheKey = program.cacheKey;
  program = std::move(stored);
  link(object, std::move(imports), program);
  return true;
}

void compile(const simt::FrontEnd &frontEnd, bool keyIsChecked, bool isDebugged,
             Program &program) {
  LLVMContext context;
  auto handler = std::make_unique<Diagnostics>();
  const Diagnostics &diagnostics = *handler;
  context.setDiagnosticHandler(std::move(handler));
  const std::unique_ptr<TargetMachine> target = createHostTarget();

  simt::Form form = frontEnd(context);
  Module &module = form.module;
  program.isDebuggable = isDebugged && !module.debug_compile_units().empty();
  insertYields(module);
  // The checks come last, so that no other thread runs between an access and
  // its check.
  if (form.isChecked)
    insertSpinPoints(module);
  if (form.isProfiled)
    program.probes =
        std::make_shared<profile::ProbeTable>(profile::addTracing(form));
  if (form.isChecked)
    check::instrument(form, program);
  if (program.isDebuggable)
    describeVariables(module);
  else
    StripDebugInfo(module);
  const std::vector<size_t> sharedBytes = placeSharedMemory(form, program);
  for (const auto &[kernel, bytes] : zip(form.kernels, sharedBytes))
    program.kernels.push_back({.name = kernel.function->getName().str(),
                               .maxThreads = kernel.maxThreads,
                               .requiredBlock = kernel.requiredBlock,
                               .cluster = kernel.cluster,
                               .warpSize = form.warpSize,
                               .isLockstep = form.isLockstep,
                               .staticSharedBytes = bytes});
  retarget(module, *target);
  exportGlobals(module, program);
  simt::nameHostAddresses(module, form.symbols);
  if (!program.whyOnFibers()) {
    raw_string_ostream kept(program.bitcode);
    WriteBitcodeToFile(module, kept);
  }
  if (!form.isChecked)
    insertSpinPoints(module);
  for (auto [index, kernel] : enumerate(program.kernels))
    addEntry(*form.kernels[index].function, entrySymbol(index), kernel);
  lowerThreadState(module);
  if (program.isDebuggable)
    target->setOptLevel(CodeGenOptLevel::None);
  else
    optimize(module, *target);

  const bool checksStack = insertStackChecks(module);
  for (auto [index, kernel] : enumerate(program.kernels)) {
    kernel.checksStack = checksStack;
    kernel.instructions =
        module.getFunction(entrySymbol(index))->getInstructionCount();
  }
  for (Function &function : module)
    function.addFnAttr("warn-stack-size", "0");
  std::string object = emitObject(module, *target);
  if (!diagnostics.firstError.empty())
    fail("LLVM cannot compile the module for the CPU: ",
         diagnostics.firstError);
  sizeStacks(module, diagnostics.frameBytes, program);

  // Another thread may have begun or ended a checked call since the key was
  // made.
  Archive archive;
  if (!program.cacheKey.empty())
    archive(program, object, form.symbols);
  if (!archive.isValid || form.isChecked != keyIsChecked)
    program.cacheKey.clear();
  link(object, std::move(form.symbols), program);
  storeInCache(program.cacheKey, archive.written);
}

} // namespace

std::shared_ptr<Program> compileProgram(const simt::Input &input,
                                        const simt::FrontEnd &frontEnd) {
  // LLVM trusts its input, and may abort on corrupt bitcode. This library has a
  // private copy of LLVM, so it is free to replace the fatal handlers.
  [[maybe_unused]] static const bool installed = [] {
    const auto abandon = [](void *, const char *reason, bool) {
      abandonGuardedCode(reason);
    };
    install_fatal_error_handler(abandon);
    install_bad_alloc_error_handler(abandon);
    return true;
  }();
  auto program = std::make_shared<Program>();
  const bool isChecked = isChecking();
  const bool isDebugged = settings().debug.value_or(hasDebugger());
  program->cacheKey =
      cacheKey({input.language, input.bytes, isChecked ? "checked" : "",
                isDebugged ? "debugged" : "",
                settings().profile.empty() ? "" : "profiled",
                concat(settings().cpuNvidiaChip), settings().cpuAmdChip});
  if (const auto crash = runGuarded([&] {
        if (!loadFromCache(*program))
          compile(frontEnd, isChecked, isDebugged, *program);
      }))
    fail("the ", input.language.substr(input.language.find(' ') + 1),
         " is corrupt, or LLVM cannot compile it for the CPU: ",
         crash->reason.empty() ? "LLVM crashed" : crash->reason);
  return program;
}

} // namespace gantry::cpu::jit
