// Chooses how to cut a block into gangs, and runs the passes of Passes.h. If
// the kernel cannot be vectorised, it tries again with gangs of one thread.

#include "cpu/compiler/loops/Compile.h"
#include "cpu/compiler/jit/Archive.h"
#include "cpu/compiler/jit/DiskCache.h"
#include "cpu/compiler/jit/Jit.h"
#include "cpu/compiler/jit/Passes.h"
#include "cpu/compiler/loops/Passes.h"
#include "runtime/support/process/CrashGuard.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace gantry::cpu::loops {
namespace {

/// With AVX2 this is four registers of floats, which hides the latency of
/// arithmetic, and makes a gang's turn long compared with the cost of starting
/// it.
constexpr unsigned kPreferredWidth = 32;

Gangs chooseGangs(Dim3 block, unsigned width, bool areWarps) {
  Gangs gangs = {block, width, block[0]};
  // Along x, a gang's addresses are most often consecutive.
  if (areWarps ? block[0] % width != 0 : block[0] < 4)
    gangs.rowLength = gangs.threads();
  if (!areWarps)
    gangs.width = std::min(width, bit_ceil(gangs.rowLength));
  return gangs;
}

/// Records the size of the frame, and abandons the compilation at an error, for
/// which LLVM's default handler would end the process.
void noteDiagnostic(const DiagnosticInfo *info, void *frameBytes) {
  if (const auto *frame = dyn_cast<DiagnosticInfoStackSize>(info))
    *static_cast<size_t *>(frameBytes) = frame->getStackSize();
  else if (info->getSeverity() == DS_Error)
    abandonGuardedCode("the code generator found an error");
}

/// A kernel's loops before they are linked, as the disk cache keeps them.
struct Unlinked {
  void transfer(jit::Archive &archive) {
    archive(code, isOnFibers, entry, object);
  }

  Code link(const Program &program, const simt::HostSymbols &calls) && {
    // The program's symbols have the fiber executor's versions of those calls.
    simt::HostSymbols imports = isOnFibers ? simt::HostSymbols() : calls;
    imports.insert(program.symbols.begin(), program.symbols.end());
    simt::HostSymbols exports = {{entry, nullptr}};
    code.owner = jit::linkObject(object, imports, exports);
    if (isOnFibers)
      code.runWarp = reinterpret_cast<decltype(code.runWarp)>(exports[entry]);
    else
      code.run = reinterpret_cast<decltype(code.run)>(exports[entry]);
    return std::move(code);
  }

  Code code = {};
  bool isOnFibers = false;
  std::string entry, object;
};

std::string keyOfLoops(const Program &program, const Kernel &kernel, Dim3 block,
                       bool wantsFibers) {
  return program.cacheKey.empty()
             ? ""
             : jit::cacheKey({program.cacheKey, kernel.name,
                              gantry::join(block, "x"),
                              wantsFibers ? "warps" : ""});
}

Unlinked compileAs(const Program &program, const Kernel &kernel, Dim3 block,
                   bool wantsFibers, const std::string &whyNarrow) {
  size_t frameBytes = 0;
  LLVMContext context;
  context.setDiscardValueNames(true);
  context.setDiagnosticHandlerCallBack(noteDiagnostic, &frameBytes);
  const std::unique_ptr<TargetMachine> target = jit::createHostTarget();
  const std::unique_ptr<Module> module = cantFail(
      getLazyBitcodeModule(MemoryBufferRef(program.bitcode, ""), context));

  Function &thread = flatten(*module, kernel);
  const bool isOnFibers =
      wantsFibers || any_of(instructions(thread), needsFiber);
  const bool hasWarps =
      isOnFibers || any_of(instructions(thread), isWarpOperation);
  if (hasWarps && !whyNarrow.empty())
    fail(whyNarrow, ", and it has warp operations");
  const unsigned width = hasWarps            ? kernel.warpSize
                         : whyNarrow.empty() ? kPreferredWidth
                                             : 1;
  Code code = {.gangs = chooseGangs(block, width, hasWarps),
               .whyNarrow = whyNarrow};
  unifyTokens(thread);
  bindInputs(thread, kernel, code.gangs);
  bindFailures(thread, code.gangs);
  splitAggregates(thread);
  jit::simplifyThread(thread, *target);
  if (markSpinLoops(thread) && !isOnFibers)
    return compileAs(program, kernel, block, /*wantsFibers=*/true, whyNarrow);
  const size_t privateBytes = placePrivateMemory(thread, code.gangs.width);
  jit::normalizeThread(thread, *target);
  splitAggregates(thread); // The exits of loops have new phis.
  relaxLocalAccesses(thread);

  Function &gang = widen(thread, code.gangs);
  jit::removeDeadCode(gang, *target);
  if (!isOnFibers && block[1] > 1)
    prefetchRows(gang);
  if (!isOnFibers)
    code.blocksAtOnce = interleaveBlocks(gang, code.gangs);
  Function &run = isOnFibers ? addWarpEntry(gang, privateBytes)
                             : splitAtBarriers(gang, privateBytes, code);
  if (verifyFunction(run))
    fail("its loops came out malformed, which is a bug in Gantry");
  run.addDereferenceableParamAttr(Arguments, kernel.argumentBytes);
  run.addFnAttr("warn-stack-size", "0");
  jit::optimizeLoops(run, *target);

  std::string object = jit::emitObject(*module, *target);
  code.frameBytes = frameBytes;
  return {code, isOnFibers, run.getName().str(), std::move(object)};
}

} // namespace

Code compile(const Program &program, const Kernel &kernel, Dim3 block,
             bool wantsFibers, const simt::HostSymbols &calls) {
  if (std::optional<Code> cached =
          findCompiled(program, kernel, block, wantsFibers, calls))
    return std::move(*cached);
  Unlinked made;
  const auto crash = runGuarded([&] {
    try {
      made = compileAs(program, kernel, block, wantsFibers, "");
    } catch (const NeedsSingleThreads &why) {
      made = compileAs(program, kernel, block, wantsFibers, why.what());
    }
  });
  if (crash)
    fail("LLVM cannot compile its loops: ",
         crash->reason.empty() ? "LLVM crashed" : crash->reason);
  jit::Archive archive;
  made.transfer(archive);
  Code code = std::move(made).link(program, calls);
  jit::storeInCache(keyOfLoops(program, kernel, block, wantsFibers),
                    archive.written);
  return code;
}

std::optional<Code> findCompiled(const Program &program, const Kernel &kernel,
                                 Dim3 block, bool wantsFibers,
                                 const simt::HostSymbols &calls) {
  const std::optional<std::string> entry =
      jit::findInCache(keyOfLoops(program, kernel, block, wantsFibers));
  if (!entry)
    return std::nullopt;
  jit::Archive archive(*entry);
  Unlinked stored;
  stored.transfer(archive);
  return std::move(stored).link(program, calls);
}

} // namespace gantry::cpu::loops
