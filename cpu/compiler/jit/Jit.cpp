// Holds all the uses of ORC, LLVM's JIT linker. Its headers are slow to
// compile, so no other file includes them.

#include "cpu/compiler/jit/Jit.h"

#include "cpu/exec/common/Interrupts.h"
#include "runtime/support/Error.h"
#include "runtime/support/HalfBuiltins.h"
#include "runtime/utils/SmallFloat.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/Debugging/ELFDebugObjectPlugin.h"
#include "llvm/ExecutionEngine/Orc/ExecutionUtils.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"
#include "llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/TargetSelect.h"

#include <bit>

using namespace llvm;
using namespace llvm::orc;

namespace gantry::cpu::jit {
namespace {

void check(llvm::Error error) {
  if (error)
    fail(toString(std::move(error)));
}

template <typename T>
T checked(Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

/// f16 and bf16 are passed in the low bits of a float's register.
template <typename From, uint16_t (*Convert)(double)>
float narrow(From value) {
  return std::bit_cast<float>(uint32_t{Convert(value)});
}

float widenHalf(float half) {
  return floatFromHalf(std::bit_cast<uint32_t>(half));
}

/// Provides the common conversions of f16 and bf16, in place of libgcc's.
simt::HostSymbols smallFloatConversions() {
  const auto address = [](auto *function) {
    return reinterpret_cast<void *>(function);
  };
  return {{"__extendhfsf2", address(widenHalf)},
          {"__truncsfhf2", address(narrow<float, halfFromDouble>)},
          {"__truncdfhf2", address(narrow<double, halfFromDouble>)},
          {"__truncsfbf2", address(narrow<float, bfloatFromDouble>)},
          {"__truncdfbf2", address(narrow<double, bfloatFromDouble>)}};
}

/// Finds the pages that hold an object's code, which the linker keeps together,
/// so that a kernel running there can be interrupted.
struct CodeFinder : ObjectLinkingLayer::Plugin {
  void modifyPassConfig(MaterializationResponsibility &, jitlink::LinkGraph &,
                        jitlink::PassConfiguration &passes) override {
    passes.PostAllocationPasses.emplace_back([this](jitlink::LinkGraph &graph) {
      for (const jitlink::Section &section : graph.sections())
        if (const jitlink::SectionRange range(section);
            !range.empty() &&
            (section.getMemProt() & MemProt::Exec) == MemProt::Exec) {
          start = std::min(start, range.getStart().getValue());
          end = std::max(end, range.getEnd().getValue());
        }
      start = alignDown(start, sys::Process::getPageSizeEstimate());
      return llvm::Error::success();
    });
  }
  llvm::Error notifyFailed(MaterializationResponsibility &) override {
    return llvm::Error::success();
  }
  llvm::Error notifyRemovingResources(JITDylib &, ResourceKey) override {
    return llvm::Error::success();
  }
  void notifyTransferringResources(JITDylib &, ResourceKey,
                                   ResourceKey) override {}

  uint64_t start = UINT64_MAX, end = 0;
};

struct Session {
  Session()
      : session(checked(SelfExecutorProcessControl::Create())),
        linker(session) {
    session.setErrorReporter([this](llvm::Error error) {
      errors += toString(std::move(error)) + "; ";
    });
  }
  ~Session() {
    removeKernelCode(code);
    consumeError(session.endSession());
  }

  void *code = nullptr;
  std::string errors;
  ExecutionSession session;
  ObjectLinkingLayer linker;
};

std::shared_ptr<Session> keepForever(std::shared_ptr<Session> session) {
  static std::mutex mutex;
  static auto &kept = *new std::vector<std::shared_ptr<Session>>;
  const std::lock_guard lock(mutex);
  return kept.emplace_back(std::move(session));
}

} // namespace

std::unique_ptr<TargetMachine> createHostTarget() {
  [[maybe_unused]] static const bool failed =
      InitializeNativeTarget() || InitializeNativeTargetAsmPrinter();
  JITTargetMachineBuilder builder =
      checked(JITTargetMachineBuilder::detectHost());
  // The processor's own conversions to bf16 flush subnormal numbers to zero.
  if (builder.getTargetTriple().isX86())
    builder.addFeatures({"-avx512bf16", "-avxneconvert"});
  builder.setRelocationModel(Reloc::PIC_).setCodeModel(CodeModel::Small);
  builder.setCodeGenOptLevel(CodeGenOptLevel::Default);
  builder.getOptions().TrapUnreachable = true;
  return checked(builder.createTargetMachine());
}

std::shared_ptr<void> linkObject(std::string_view object,
                                 const simt::HostSymbols &imports,
                                 simt::HostSymbols &exports,
                                 bool tellsDebugger) {
  auto owner = std::make_shared<Session>();
  ExecutionSession &session = owner->session;
  JITDylib &library = session.createBareJITDylib("module");

  SymbolMap known;
  for (const simt::HostSymbols &symbols :
       {halfBuiltins(), imports, smallFloatConversions()})
    for (const auto &[name, address] : symbols)
      known[session.intern(name)] = {ExecutorAddr::fromPtr(address),
                                     JITSymbolFlags::Exported};
  check(library.define(absoluteSymbols(std::move(known))));
  // The front end has refused all other names, so these serve only the code
  // generator's own calls, such as memcpy, fmodf and __divti3.
  for (const char *file : {"libm.so.6", "libgcc_s.so.1"})
    library.addGenerator(
        checked(DynamicLibrarySearchGenerator::Load(file, '\0')));
  const auto pages = std::make_shared<CodeFinder>();
  owner->linker.addPlugin(pages);
  if (tellsDebugger) {
    llvm::Error error = llvm::Error::success();
    owner->linker.addPlugin(std::make_shared<ELFDebugObjectPlugin>(
        session, /*RequireDebugSections=*/true, /*AutoRegisterCode=*/true,
        error));
    check(std::move(error));
  }
  check(owner->linker.add(library, MemoryBuffer::getMemBufferCopy(object)));

  for (auto &[name, address] : exports) {
    auto found = session.lookup({&library}, name);
    if (!found)
      fail("cannot link the module: ", owner->errors,
           toString(found.takeError()));
    address = found->getAddress().toPtr<void *>();
  }
  if (pages->end != 0) {
    owner->code = reinterpret_cast<void *>(pages->start);
    addKernelCode(owner->code, pages->end - pages->start);
  }
  // A debugger is never told that code has gone, and would go on writing its
  // breakpoints to those addresses.
  return tellsDebugger ? keepForever(std::move(owner)) : owner;
}

} // namespace gantry::cpu::jit
