// Runs LLVM's optimiser and code generator. PassBuilder's headers are slow to
// compile, so no other file includes them.

#include "cpu/compiler/jit/Passes.h"
#include "runtime/support/Bf16Signs.h"
#include "runtime/support/Error.h"

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/InstCombine/InstCombine.h"
#include "llvm/Transforms/Scalar/ADCE.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/LICM.h"
#include "llvm/Transforms/Scalar/LoopDeletion.h"
#include "llvm/Transforms/Scalar/LoopIdiomRecognize.h"
#include "llvm/Transforms/Scalar/LoopRotation.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"
#include "llvm/Transforms/Utils/LCSSA.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"
#include "llvm/Transforms/Utils/LowerSwitch.h"

using namespace llvm;

namespace gantry::cpu::jit {
namespace {

struct Analyses {
  explicit Analyses(TargetMachine &target) : builder(&target) {
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(components);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, components, modules);
  }

  PassBuilder builder;
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
};

template <typename... Passes>
void run(Function &function, TargetMachine &target, Passes... passes) {
  Analyses analyses(target);
  FunctionPassManager manager;
  (manager.addPass(std::move(passes)), ...);
  manager.run(function, analyses.functions);
}

auto hoistInvariants() {
  return createFunctionToLoopPassAdaptor(LICMPass(LICMOptions()),
                                         /*UseMemorySSA=*/true);
}

} // namespace

void optimize(Module &module, TargetMachine &target) {
  Analyses analyses(target);
  analyses.builder.buildPerModuleDefaultPipeline(OptimizationLevel::O2)
      .run(module, analyses.modules);
}

// This omits jump threading and loop unswitching, which would keep divergent
// lanes apart for longer.
void simplifyThread(Function &thread, TargetMachine &target) {
  run(thread, target, SROAPass(SROAOptions::ModifyCFG), EarlyCSEPass(),
      SimplifyCFGPass(), InstCombinePass(), SimplifyCFGPass(),
      createFunctionToLoopPassAdaptor(LoopRotatePass()), hoistInvariants(),
      createFunctionToLoopPassAdaptor(LoopIdiomRecognizePass()),
      createFunctionToLoopPassAdaptor(LoopDeletionPass()),
      SROAPass(SROAOptions::ModifyCFG), EarlyCSEPass(/*UseMemorySSA=*/true));
}

void normalizeThread(Function &thread, TargetMachine &target) {
  run(thread, target, InstCombinePass(), SimplifyCFGPass(), ADCEPass(),
      LowerSwitchPass(), LoopSimplifyPass(), LCSSAPass());
}

void removeDeadCode(Function &gang, TargetMachine &target) {
  run(gang, target, ADCEPass(), SimplifyCFGPass(), LoopSimplifyPass(),
      LCSSAPass());
}

void optimizeLoops(Function &loops, TargetMachine &target) {
  run(loops, target, SROAPass(SROAOptions::PreserveCFG), SimplifyCFGPass(),
      EarlyCSEPass(/*UseMemorySSA=*/true), InstCombinePass(), SimplifyCFGPass(),
      hoistInvariants(), ADCEPass());
}

std::string emitObject(Module &module, TargetMachine &target) {
  SmallVector<char, 0> bytes;
  {
    raw_svector_ostream stream(bytes);
    legacy::PassManager passes;
    if (target.addPassesToEmitFile(passes, stream, nullptr,
                                   CodeGenFileType::ObjectFile))
      fail("LLVM cannot emit code for ", target.getTargetTriple().str());
    protectBf16Signs(module);
    passes.run(module);
  }
  return {bytes.begin(), bytes.end()};
}

} // namespace gantry::cpu::jit
