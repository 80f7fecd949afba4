// Drives MLIR: plugins, parsing, passes and translation.

#include "engine/lowering/pipeline/Module.h"

#include "engine/lowering/checks/Accesses.h"
#include "engine/lowering/checks/Nesting.h"
#include "engine/lowering/checks/ParameterNames.h"
#include "engine/lowering/pipeline/Pipeline.h"
#include "engine/lowering/pipeline/SourceMap.h"
#include "runtime/support/Error.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/AsmParser/AsmParserState.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/IR/Action.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Verifier.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Tools/ParseUtilities.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/SourceMgr.h"

#include <mutex>

using namespace mlir;

namespace gantry::engine {
namespace {

DialectRegistry builtInDialects() {
  static std::once_flag once;
  std::call_once(once, [] {
    registerAllPasses();
    registerEnginePasses();
  });
  DialectRegistry registry;
  registerAllDialects(registry);
  registerAllExtensions(registry);
  registerAllToLLVMIRTranslations(registry);
  return registry;
}

template <typename Plugin>
Plugin loadPlugin(const char *kind, const std::string &path) {
  if (!canLoadPlugins())
    fail("cannot load the ", kind, " plugin '", path,
         "': this copy of Gantry has a private MLIR; plugins need the "
         "gantry-run that is built with the shared one");
  llvm::Expected<Plugin> plugin = Plugin::load(path);
  if (!plugin)
    fail("cannot load the ", kind, " plugin: ", toString(plugin.takeError()));
  return *plugin;
}

void loadPlugins(const Options &options, MLIRContext &context) {
  DialectRegistry added;
  for (const std::string &path : options.dialectPlugins)
    loadPlugin<DialectPlugin>("dialect", path)
        .registerDialectRegistryCallbacks(added);
  // Dialects first, and then their extensions. Otherwise an extension of B that
  // asks for A would get it half made, when it is A that is loading B.
  for (const StringRef name : added.getDialectNames())
    added.getDialectAllocator(name)(&context);
  context.appendDialectRegistry(added);
  for (const std::string &path : options.passPlugins)
    loadPlugin<PassPlugin>("pass", path).registerPassRegistryCallbacks();
}

/// MLIR's parser takes only UTF-8 with no byte order mark.
std::unique_ptr<llvm::MemoryBuffer> decode(StringRef source,
                                           const std::string &fileName) {
  const ArrayRef bytes(source.data(), source.size());
  std::string converted;
  if (llvm::hasUTF16ByteOrderMark(bytes) &&
      llvm::convertUTF16ToUTF8String(bytes, converted))
    source = converted;
  source.consume_front("\xEF\xBB\xBF");
  return llvm::MemoryBuffer::getMemBufferCopy(source, fileName);
}

/// PTX begins with its .version, after any comments. No MLIR begins with a dot.
void refusePtx(StringRef text, const std::string &fileName) {
  for (text = text.ltrim(); text.starts_with("//") || text.starts_with("/*");
       text = text.ltrim())
    text = text.split(text[1] == '/' ? "\n" : "*/").second;
  if (text.starts_with(".version"))
    fail(fileName,
         " is PTX, and not MLIR; launch its kernels from Python with "
         "gantry.load, or run a program that loads it with gantry-exec");
}

/// Parses text as parseSourceFileForTool does, and keeps the names of values.
OwningOpRef<Operation *> parseWithNames(const llvm::SourceMgr &sources,
                                        const ParserConfig &config,
                                        bool implicitModule,
                                        AsmParserState &names) {
  Block block;
  if (failed(parseAsmSourceFile(sources, &block, config, &names)))
    return nullptr;
  MLIRContext *context = config.getContext();
  const Location file = FileLineColLoc::get(
      context, sources.getMemoryBuffer(1)->getBufferIdentifier(), 0, 0);
  using mlir::detail::constructContainerOpForParserIfNecessary;
  if (implicitModule)
    return constructContainerOpForParserIfNecessary<ModuleOp>(&block, context,
                                                              file);
  return constructContainerOpForParserIfNecessary<Operation *>(&block, context,
                                                               file);
}

/// Hands on each diagnostic as one message, with its source line and notes.
class Diagnostics : SourceMgrDiagnosticHandler {
public:
  Diagnostics(llvm::SourceMgr &sources, MLIRContext &context, MessageSink sink)
      : SourceMgrDiagnosticHandler(sources, &context, stream) {
    setHandler([this, sink = std::move(sink)](Diagnostic &diagnostic) {
      emitInTermsOfSource(diagnostic);
      if (!text.empty())
        sink(std::exchange(text, {}));
    });
  }

  /// While this is set, it rewords errors.
  const SourceMap *sourceMap = nullptr;

private:
  void emitInTermsOfSource(Diagnostic &diagnostic) {
    const Location place = diagnostic.getLocation();
    if (!sourceMap || diagnostic.getSeverity() != DiagnosticSeverity::Error)
      return emitDiagnostic(diagnostic);
    const std::string message = sourceMap->reword(place, diagnostic.str());
    const bool isFirst = refused.insert(place).second;
    if (message == diagnostic.str())
      emitDiagnostic(diagnostic);
    else if (isFirst)
      emitDiagnostic(place, message, DiagnosticSeverity::Error);
  }

  DenseSet<Location> refused;
  std::string text;
  llvm::raw_string_ostream stream{text};
};

/// MLIR 22 leaves the "op_" out of the names of Open MPI's reductions.
void correctOpenMpiNames(llvm::Module &code) {
  for (const char *reduction :
       {"band", "bor", "bxor", "land", "lor", "lxor", "max", "maxloc", "min",
        "minloc", "no_op", "prod", "replace", "sum"})
    if (auto *global = code.getGlobalVariable(concat("ompi_mpi_", reduction)))
      global->setName(concat("ompi_mpi_op_", reduction));
}

} // namespace

[[gnu::weak]] bool canLoadPlugins() { return true; }

struct Module::State {
  explicit State(const MessageSink &sink)
      : diagnostics(*sources, context, sink) {}

  // Starting threads costs a small program more than they save.
  MLIRContext context{builtInDialects(), MLIRContext::Threading::DISABLED};
  std::shared_ptr<llvm::SourceMgr> sources =
      std::make_shared<llvm::SourceMgr>();
  Diagnostics diagnostics;
  OwningOpRef<Operation *> root;
  std::unique_ptr<SourceMap> sourceMap;
  /// The operation that a pattern is being applied to.
  std::optional<std::pair<Location, OperationName>> rewritten;
};

Module::Module(std::string_view source, const std::string &fileName,
               const Options &options, const MessageSink &sink)
    : state(std::make_unique<State>(sink)) {
  state->context.printOpOnDiagnostic(false);
  loadPlugins(options, state->context);
  state->sources->AddNewSourceBuffer(decode(source, fileName), SMLoc());
  const llvm::MemoryBuffer &input = *state->sources->getMemoryBuffer(1);
  refusePtx(input.getBuffer(), fileName);
  const ParserConfig config(&state->context, /*verifyAfterParse=*/false);
  const bool needsMarks = options.isChecked() || options.isProfiled();
  const bool needsNames =
      (needsMarks || options.lineTables) && !isBytecode(input);
  AsmParserState names;
  if (checkNesting(input, state->context))
    state->root = needsNames ? parseWithNames(*state->sources, config,
                                              options.implicitModule, names)
                             : parseSourceFileForTool(state->sources, config,
                                                      options.implicitModule);
  if (!state->root || !checkNesting(root()) || failed(verify(root())))
    throw DiagnosedError();
  if (!isa<ModuleOp>(root())) {
    root()->emitError("the top-level operation must be a module");
    throw DiagnosedError();
  }
  state->sourceMap = std::make_unique<SourceMap>(root());
  if (needsNames && options.lineTables)
    keepNames(root(), names);
  if (needsNames && needsMarks)
    markAccesses(root(), &names);
  state->context.registerActionHandler(
      [this](function_ref<void()> perform, const tracing::Action &action) {
        const auto outer = state->rewritten;
        if (action.getTag() == "apply-pattern") {
          auto *op = cast<Operation *>(action.getContextIRUnits().front());
          state->rewritten.emplace(op->getLoc(), op->getName());
        }
        perform();
        state->rewritten = outer;
      });
}

Module::~Module() = default;

Operation *Module::root() const { return state->root.get(); }

void Module::run(const std::string &passes) {
  if (passes.empty())
    return;
  auto manager = PassManager::on<ModuleOp>(&state->context);
  std::string complaint;
  llvm::raw_string_ostream stream(complaint);
  if (failed(parsePassPipeline(passes, manager, stream)))
    fail("the pass pipeline is not understood: ", trim(complaint));
  // This fails in a host that has not registered --mlir-print-ir-after-all and
  // the like, which then has nothing to apply.
  (void)applyPassManagerCLOptions(manager);
  if (failed(manager.run(root())))
    throw DiagnosedError();
}

void Module::lower(const std::string &passes) {
  state->diagnostics.sourceMap = state->sourceMap.get();
  const llvm::scope_exit restore(
      [&] { state->diagnostics.sourceMap = nullptr; });
  run(passes);
  dropNames(root());
  if (!checkLowered(root()))
    throw DiagnosedError();
}

void Module::reportCrash() const {
  if (!state->rewritten)
    return;
  state->diagnostics.sourceMap = state->sourceMap.get();
  emitError(state->rewritten->first)
      << "this '" << state->rewritten->second
      << "' cannot be lowered: a pass fails on it";
}

void Module::detachTargets() {
  for (Operation &op : root()->getRegion(0).getOps())
    if (op.getName().getStringRef() == "gpu.module")
      op.setInherentAttr(StringAttr::get(op.getContext(), "targets"), {});
}

std::string Module::print() const {
  std::string text;
  llvm::raw_string_ostream stream(text);
  root()->print(stream);
  return text;
}

std::unique_ptr<llvm::Module>
Module::translate(llvm::LLVMContext &context) const {
  auto code = translateModuleToLLVMIR(root(), context);
  if (!code)
    throw DiagnosedError();
  correctOpenMpiNames(*code);
  return code;
}

} // namespace gantry::engine
