// Writes the table of parameters that runtime/trace/EngineChecks.h describes.

#include "engine/lowering/checks/ParameterNames.h"

#include "engine/lowering/checks/Accesses.h"
#include "engine/lowering/checks/BufferNames.h"
#include "runtime/support/Text.h"
#include "runtime/trace/EngineChecks.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/ScopedPrinter.h"

using namespace mlir;

namespace gantry::engine {
namespace {

constexpr StringLiteral kNamesKey = "gantry.names";

/// The results of an operation share a location, so the key has their number
/// too.
std::string keyOf(Value value) {
  const auto place = value.getLoc()->findInstanceOf<FileLineColLoc>();
  const auto result = dyn_cast<OpResult>(value);
  return place ? concat(place.getFilename().str(), ':', place.getLine(), ':',
                        place.getColumn(),
                        result ? concat('#', result.getResultNumber()) : "")
               : "?";
}

/// Makes "%0" into "_0", and "%a.b" into "a_b".
std::string identifierOf(StringRef name) {
  std::string text = name.drop_front().str();
  std::ranges::replace_if(text, std::not_fn(llvm::isAlnum), '_');
  return llvm::isDigit(text.front()) ? '_' + text : text;
}

std::string spellScalar(Type type) {
  if (type.isIndex())
    return "i64";
  if (type.isInteger())
    return concat(type.isUnsignedInteger() ? 'u' : 'i',
                  type.getIntOrFloatBitWidth());
  return type.isFloat() ? llvm::to_string(type) : "?";
}

/// `launch` may be null. An outlined kernel has its names from there.
std::string rowOf(FunctionOpInterface kernel, gpu::LaunchFuncOp launch,
                  DictionaryAttr names) {
  std::string row = kernel.getName().str();
  llvm::StringSet<> used;
  for (const auto [index, type] : llvm::enumerate(kernel.getArgumentTypes())) {
    if (isa<UnrankedMemRefType>(type))
      break;
    auto name = names.getAs<StringAttr>(keyOf(kernel.getArgument(index)));
    if (!name && launch)
      name = names.getAs<StringAttr>(keyOf(launch.getKernelOperand(index)));
    const auto buffer = dyn_cast<MemRefType>(type);
    row += concat('\t',
                  name && used.insert(name).second ? name.str()
                                                   : concat("operand", index),
                  ' ', spellScalar(buffer ? buffer.getElementType() : type),
                  ' ', buffer ? concat(buffer.getRank()) : "scalar");
  }
  return row + '\n';
}

} // namespace

void keepNames(Operation *root, const AsmParserState &parsed) {
  Builder b(root->getContext());
  // Values that share a location get no name.
  llvm::StringMap<std::string> names;
  const auto add = [&](Value value) {
    const auto [known, isNew] =
        names.try_emplace(keyOf(value), nameInSource(value, &parsed));
    if (!isNew)
      known->second.clear();
  };
  root->walk([&](Block *block) {
    llvm::for_each(block->getArguments(), add);
    for (Operation &op : *block)
      llvm::for_each(op.getResults(), add);
  });
  SmallVector<NamedAttribute> entries;
  for (const auto &[key, name] : names)
    if (name.size() > 1)
      entries.push_back(
          b.getNamedAttr(key, b.getStringAttr(identifierOf(name))));
  root->setDiscardableAttr(kNamesKey, b.getDictionaryAttr(entries));
}

void dropNames(Operation *root) { root->removeDiscardableAttr(kNamesKey); }

void addParameterNames(ModuleOp module) {
  auto names = module->getAttrOfType<DictionaryAttr>(kNamesKey);
  if (!names)
    names = DictionaryAttr::get(module.getContext());
  DenseMap<SymbolRefAttr, gpu::LaunchFuncOp> launches;
  module.walk([&](gpu::LaunchFuncOp launch) {
    launches.try_emplace(launch.getKernel(), launch);
  });
  for (auto kernels : module.getOps<gpu::GPUModuleOp>()) {
    std::string table;
    for (auto kernel : kernels.getOps<FunctionOpInterface>())
      if (!kernel.isExternal())
        table += rowOf(kernel,
                       launches.lookup(SymbolRefAttr::get(
                           kernels.getNameAttr(), SymbolRefAttr::get(kernel))),
                       names);
    addText(kernels, kParameterNamesGlobal, table);
  }
}

} // namespace gantry::engine
