// Puts the user's pipeline and transform script into one list of passes.

#include "engine/lowering/pipeline/UserPasses.h"

#include "engine/lowering/Rewriting.h"
#include "engine/lowering/pipeline/Pipeline.h"
#include "runtime/support/Error.h"
#include "runtime/support/Text.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

using namespace mlir;

namespace gantry::engine {
namespace {

/// mlir-opt wants builtin.module(...) around the list; here it is optional.
std::string listOf(std::string_view pipeline) {
  constexpr std::string_view anchor = "builtin.module(";
  pipeline = trim(pipeline);
  if (pipeline.starts_with(anchor) && pipeline.ends_with(')'))
    pipeline =
        pipeline.substr(anchor.size(), pipeline.size() - anchor.size() - 1);
  return std::string(trim(pipeline));
}

/// Puts the pass `added` before each use of `pass`.
void insertBeforeEach(std::string &list, std::string_view pass,
                      std::string_view added) {
  const std::string text = concat(added, ',');
  for (size_t at = list.find(pass); at != std::string::npos;
       at = list.find(pass, at + text.size() + 1))
    list.insert(at, text);
}

/// Keeps the marks of temporaries through `passes`. Those are carried by
/// locations, so they are set aside while locations are stripped.
std::string keepingMarks(std::string passes) {
  constexpr std::string_view strip = "strip-debuginfo";
  const std::string safely =
      concat("gantry-restore-marks,", strip, ",gantry-save-marks");
  for (size_t at = passes.find(strip); at != std::string::npos;
       at = passes.find(strip, at + safely.size()))
    passes.replace(at, strip.size(), safely);
  return concat("gantry-save-marks,", passes, ",gantry-restore-marks");
}

/// Returns where the list first makes parallel or affine loops of linalg.
size_t findLoops(std::string_view list) {
  return std::min(list.find("convert-linalg-to-parallel-loops"),
                  list.find("convert-linalg-to-affine-loops"));
}

/// These passes would free the engine's buffers a second time, or make copies
/// of them that nothing frees.
void refuseSecondOwner(std::string_view passes) {
  for (const char *pass :
       {"buffer-deallocation", "buffer-results-to-out-params"})
    if (passes.find(pass) != std::string_view::npos)
      fail("the pass pipeline has ", pass,
           " after the loops of linalg, but the engine bufferizes the tensors "
           "there and frees their buffers itself; remove that pass, or put "
           "one-shot-bufferize before the loops");
}

/// The passes that make parallel or affine loops of linalg skip tensors, which
/// would leave the work on the host. So unless the list has a bufferization of
/// its own before them, the engine's goes there.
std::string withBufferization(std::string list, Operation *module,
                              const Options &options) {
  const size_t loops = findLoops(list);
  if (loops == std::string::npos || list.find("bufferiz") < loops)
    return list;
  if (contains(module, {"tensor"}))
    refuseSecondOwner(list.substr(loops));
  // The pass may be nested, as in func.func(...).
  size_t start = 0;
  int depth = 0;
  for (size_t i = 0; i < loops; ++i) {
    depth += int{list[i] == '(' || list[i] == '{'} -
             int{list[i] == ')' || list[i] == '}'};
    if (depth == 0 && list[i] == ',')
      start = i + 1;
  }
  return concat(list.substr(0, start), chooseBufferization(options), ',',
                keepingMarks(list.substr(start)));
}

/// Unless the list tiles the loops of linalg before MLIR maps them to a grid,
/// nobody has chosen sizes that fit the grid's limits.
std::string withinGridLimits(std::string list) {
  const size_t loops = findLoops(list);
  const size_t mapping = list.find("gpu-map-parallel-loops", loops);
  if (mapping != std::string::npos &&
      list.find("parallel-loop-tiling", loops) > mapping &&
      list.find("affine-loop-tile", loops) > mapping &&
      list.find("transform-interpreter", loops) > mapping)
    list.insert(mapping, "gantry-fit-grid,");
  return list;
}

/// MLIR's mapping to a grid is wrong for some nests, wherever they came from.
std::string withSafeMapping(std::string list) {
  insertBeforeEach(list, "gpu-map-parallel-loops",
                   "gantry-serialize-imperfect-nests");
  return list;
}

/// Loops no longer say which sizes must agree.
std::string withSizeChecks(std::string list) {
  for (const char *pass :
       {"convert-linalg-to-loops", "convert-linalg-to-affine-loops",
        "convert-linalg-to-parallel-loops"})
    insertBeforeEach(list, pass, "gantry-check-sizes{skip-parallel}");
  return list;
}

bool isTransform(Operation *op) {
  return op->getName().getDialectNamespace() == "transform";
}

bool isScript(Operation &op) {
  return isTransform(&op) ||
         (isa<ModuleOp>(op) && op.hasAttr("transform.with_named_sequence"));
}

bool hasEntryPoint(Operation *module) {
  return module
      ->walk([](SymbolOpInterface op) {
        return isTransform(op) && op.getName() == "__transform_main"
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

/// Once they have been applied, the scripts are no part of the program.
struct EraseScriptsPass
    : PassWrapper<EraseScriptsPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(EraseScriptsPass)

  StringRef getArgument() const override { return "gantry-erase-scripts"; }

  void runOnOperation() override {
    for (Operation &op : llvm::make_early_inc_range(getOperation().getOps()))
      if (isScript(op))
        op.erase();
    getOperation()->removeAttr("transform.with_named_sequence");
  }
};

} // namespace

std::string chooseUserPasses(Operation *module, const Options &options) {
  const std::string given = listOf(options.passPipeline);
  const bool namesInterpreter =
      given.find("transform-interpreter") != std::string::npos;
  std::vector<std::string> passes;
  if (!namesInterpreter && hasEntryPoint(module))
    passes = {"transform-interpreter", "gantry-erase-scripts"};
  if (!given.empty())
    passes.push_back(withSizeChecks(withBufferization(
        withSafeMapping(withinGridLimits(given)), module, options)));
  if (namesInterpreter || llvm::any_of(module->getRegion(0).getOps(), isScript))
    passes.emplace_back("gantry-erase-scripts");
  return join(passes, ",");
}

void registerUserPasses() { PassRegistration<EraseScriptsPass>(); }

} // namespace gantry::engine
