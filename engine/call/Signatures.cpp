// Describes types as JSON, and follows each buffer argument to the operations
// that use it.

#include "engine/call/Signatures.h"

#include "engine/lowering/tensors/Passes.h"

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "llvm/Support/JSON.h"

using namespace mlir;
namespace json = llvm::json;

namespace gantry::engine {
namespace {

/// This attribute marks the arguments that were `restrict` before the user's
/// passes, which may remove the operations that say so.
constexpr StringLiteral kWasRestricted = "gantry.restrict";
constexpr StringLiteral kWritable = "bufferization.writable";
constexpr StringLiteral kNoAlias = "llvm.noalias";

bool isBuffer(Type type) { return isa<TensorType, BaseMemRefType>(type); }

StringRef nameOf(Operation *op) { return op->getName().getStringRef(); }

template <typename Printable>
std::string textOf(const Printable &printable) {
  std::string text;
  llvm::raw_string_ostream(text) << printable;
  return text;
}

/// Whether it will have a packed function. Reading the text spares this file
/// the LLVM dialect's headers, which are slow to compile.
bool isCallable(FunctionOpInterface function) {
  for (const char *name : {"linkage", "llvm.linkage"})
    if (const Attribute linkage = function->getAttr(name);
        linkage && textOf(linkage) != "#llvm.linkage<external>")
      return false;
  return function.isPublic() && !function.isExternal() &&
         llvm::is_contained({"func.func", "llvm.func"}, nameOf(function)) &&
         !textOf(function.getFunctionType()).ends_with("...)>");
}

SmallVector<FunctionOpInterface> publicFunctions(Operation *module) {
  SmallVector<FunctionOpInterface> functions;
  for (auto function : module->getRegion(0).getOps<FunctionOpInterface>())
    if (isCallable(function))
      functions.push_back(function);
  return functions;
}

FunctionOpInterface calleeOf(Operation *op, StringRef attribute) {
  return SymbolTable::lookupNearestSymbolFrom<FunctionOpInterface>(
      op, op->getAttrOfType<SymbolRefAttr>(attribute));
}

/// Finds what a graph's replay would not repeat. A function with none of that
/// only computes scalars and views, and queues work. So its host code cannot
/// tell whether the work has finished, and its waits may be left out.
class CaptureCheck {
public:
  /// The first such operation in `scope` or its callees, or null.
  Operation *findIn(Operation *scope) {
    if (!seen.insert(scope).second)
      return nullptr;
    for (Region &region : scope->getRegions())
      for (Operation &op : region.getOps())
        if (Operation *found = check(&op))
          return found;
    return nullptr;
  }

private:
  Operation *check(Operation *op) {
    const StringRef name = nameOf(op);
    // Bufferization turns operations on tensors into host code.
    if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>) ||
        llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>))
      return op;
    if (llvm::is_contained({"gpu.launch", "gpu.launch_func", "gpu.memcpy",
                            "gpu.memset", "gpu.wait", "cf.assert",
                            "nvgpu.tma.create.descriptor"},
                           name))
      return nullptr;
    if (name == "func.call") {
      FunctionOpInterface callee = calleeOf(op, "callee");
      return callee && !callee.isExternal() ? findIn(callee) : op;
    }
    if (op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() &&
        !isa<MemoryEffectOpInterface>(op))
      return findIn(op);
    return isMemoryEffectFree(op) ? nullptr : op;
  }

  DenseSet<Operation *> seen;
};

/// What a function does with one buffer. `host` and `freed` get an argument
/// refused, so they count only if they are certain to be about this buffer.
class Uses {
public:
  explicit Uses(Value buffer) {
    follow(buffer, /*certain=*/true);
    while (!unvisited.empty()) {
      const auto [value, certain] = unvisited.pop_back_val();
      for (OpOperand &use : value.getUses())
        visit(use, certain);
    }
  }

  bool written = false, kernel = false, host = false, freed = false;
  /// The compiler may assume that no other argument reaches its memory.
  bool restricted = false;

private:
  void follow(Value value, bool certain) {
    if (isBuffer(value.getType()) && seen[certain].insert(value).second)
      unvisited.emplace_back(value, certain);
  }

  void mayAlias(ValueRange values) {
    for (const Value value : values)
      follow(value, /*certain=*/false);
  }

  void visit(OpOperand &use, bool certain) {
    Operation *op = use.getOwner();
    const StringRef name = nameOf(op);
    if (name == "func.return")
      return;
    freed |= certain && name == "bufferization.dealloc_tensor";
    restricted |= op->hasAttr("restrict") || name == "memref.distinct_objects";
    // Bufferization may put any result that comes from this tensor in its
    // place.
    written |= name == "bufferization.to_tensor" && op->hasAttr("writable");
    kernel |= isSparseLibraryCall(name);
    if (name == "memref.distinct_objects")
      return follow(op->getResult(use.getOperandNumber()), certain);
    if (name == "gpu.launch_func")
      return visitLaunch(use);
    if (name == "func.call") {
      enter(calleeOf(op, "callee"), use.getOperandNumber(), certain);
      return mayAlias(op->getResults());
    }
    if (op->hasTrait<OpTrait::IsTerminator>())
      return visitFlow(op, op->getParentOp());
    if (auto effects = dyn_cast<MemoryEffectOpInterface>(op))
      return visitEffects(effects, use.get(), certain);
    visitFlow(op, op);
  }

  /// The buffer may come out anywhere in `scope`, or after a branch.
  void visitFlow(Operation *op, Operation *scope) {
    written = true;
    kernel |= isInKernel(op);
    mayAlias(scope->getResults());
    for (Block *next : op->getSuccessors())
      mayAlias(next->getArguments());
    if (!isa<FunctionOpInterface>(scope))
      for (Region &region : scope->getRegions())
        mayAlias(region.getArguments());
  }

  void visitEffects(MemoryEffectOpInterface op, Value buffer, bool certain) {
    const StringRef name = nameOf(op);
    SmallVector<MemoryEffects::EffectInstance> effects;
    op.getEffects(effects);
    for (const auto &effect : effects) {
      if (effect.getValue() && effect.getValue() != buffer)
        continue;
      written |= isa<MemoryEffects::Write>(effect.getEffect());
      freed |= certain && isa<MemoryEffects::Free>(effect.getEffect());
      if (isInKernel(op) || name == "gpu.memset")
        kernel = true;
      else
        host |= certain && !name.starts_with("gpu.");
    }
    if (takesAddress(op, buffer))
      written = kernel = true;
    const bool isView = name.starts_with("memref.") && effects.empty();
    for (const Value result : op->getResults())
      follow(result, certain && isView);
  }

  /// The kernel's arguments are the last operands but for the stream, if any.
  void visitLaunch(OpOperand &use) {
    kernel = true;
    Operation *op = use.getOwner();
    const auto sizes =
        op->getAttrOfType<DenseI32ArrayAttr>("operandSegmentSizes")
            .asArrayRef()
            .take_back(2);
    const unsigned first = op->getNumOperands() - sizes[0] - sizes[1];
    enter(calleeOf(op, "kernel"), use.getOperandNumber() - first,
          /*certain=*/false);
  }

  void enter(FunctionOpInterface callee, unsigned position, bool certain) {
    if (!callee || callee.isExternal() ||
        position >= callee.getNumArguments() || nameOf(callee) == "llvm.func") {
      written = true;
      return;
    }
    restricted |= static_cast<bool>(callee.getArgAttr(position, kNoAlias));
    follow(callee.getArgument(position), certain);
  }

  /// Where an address goes is not followed.
  static bool takesAddress(Operation *op, Value buffer) {
    const StringRef name = nameOf(op);
    return name == "builtin.unrealized_conversion_cast" ||
           name == "memref.extract_aligned_pointer_as_index" ||
           (name.ends_with(".store") && op->getOperand(0) == buffer) ||
           (isMemoryEffectFree(op) &&
            llvm::any_of(op->getResultTypes(), [](Type type) {
              return type.getDialect().getNamespace() != "builtin";
            }));
  }

  /// The library's kernels use such an operation's buffers.
  static bool isSparseLibraryCall(StringRef name) {
    return name.starts_with("gpu.create_") || name.starts_with("gpu.sp") ||
           name == "gpu.sddmm" || name == "gpu.set_csr_pointers";
  }

  static bool isInKernel(Operation *op) {
    while (op && nameOf(op) != "gpu.launch" && nameOf(op) != "gpu.module")
      op = op->getParentOp();
    return op != nullptr;
  }

  DenseSet<Value> seen[2];
  SmallVector<std::pair<Value, bool>> unvisited;
};

json::Value extent(int64_t value) {
  return ShapedType::isDynamic(value) ? json::Value(nullptr) : value;
}

json::Array extents(ArrayRef<int64_t> values) {
  return json::Array(llvm::map_range(values, extent));
}

json::Object describe(Type type) {
  json::Object result{{"type", textOf(type)}, {"kind", "other"}};
  const auto tensor = dyn_cast<RankedTensorType>(type);
  auto memref = dyn_cast<MemRefType>(type);
  if (!isa<ShapedType>(type)) {
    result["kind"] = "scalar";
    result["element"] = textOf(type);
  }
  if (!isBuffer(type) || (tensor && tensor.getEncoding()) ||
      (memref && !memref.isStrided()))
    return result;

  const auto shaped = cast<ShapedType>(type);
  result["kind"] = isa<TensorType>(type) ? "tensor" : "memref";
  result["element"] = textOf(shaped.getElementType());
  if (shaped.hasRank())
    result["shape"] = extents(shaped.getShape());
  if (memref && !memref.getLayout().isIdentity()) {
    const auto [strides, offset] = memref.getStridesAndOffset();
    result["strides"] = extents(strides);
    result["offset"] = extent(offset);
  }
  return result;
}

/// The given passes may have bufferized a function. Its callers still pass and
/// get tensors.
Type asWritten(Type type, Attribute wasTensor) {
  if (const auto ranked = dyn_cast<MemRefType>(type); ranked && wasTensor)
    return RankedTensorType::get(ranked.getShape(), ranked.getElementType());
  if (const auto any = dyn_cast<UnrankedMemRefType>(type); any && wasTensor)
    return UnrankedTensorType::get(any.getElementType());
  return type;
}

json::Object describeArgument(FunctionOpInterface function, unsigned position) {
  const Value argument = function.getArgument(position);
  const auto wasTensor =
      function.getArgAttrOfType<BoolAttr>(position, kWasTensor);
  const Type type = asWritten(argument.getType(), wasTensor);
  json::Object result = describe(type);
  if (function.getArgAttr(position, "bufferization.buffer_layout") ||
      (wasTensor && isa<MemRefType>(argument.getType()) &&
       !cast<MemRefType>(argument.getType()).getLayout().isIdentity()))
    result["kind"] = "other";
  Uses uses(argument);
  uses.restricted |= function.removeArgAttr(position, kWasRestricted) ||
                     function.getArgAttr(position, kNoAlias);
  if (isa<TensorType>(type)) {
    const auto writable =
        wasTensor ? wasTensor
                  : function.getArgAttrOfType<BoolAttr>(position, kWritable);
    uses.written = !writable || writable.getValue();
    uses.host = true;    // Bufferization copies on the host.
    uses.kernel = false; // Kernels get a copy in managed memory.
  }
  json::Array &words = *(result["uses"] = json::Array()).getAsArray();
  for (const auto &[word, holds] :
       {std::pair("written", uses.written), std::pair("kernel", uses.kernel),
        std::pair("host", uses.host), std::pair("freed", uses.freed),
        std::pair("restrict", uses.restricted)})
    if (holds)
      words.emplace_back(word);
  return result;
}

} // namespace

void protectTensorArguments(Operation *module) {
  for (FunctionOpInterface function : publicFunctions(module))
    for (const auto [position, type] : enumerate(function.getArgumentTypes()))
      if (isa<TensorType>(type) && !function.getArgAttr(position, kWritable))
        function.setArgAttr(position, kWritable,
                            BoolAttr::get(module->getContext(), false));
}

void noteRestrictedArguments(Operation *module) {
  for (FunctionOpInterface function : publicFunctions(module))
    for (const BlockArgument argument : function.getArguments())
      if (Uses(argument).restricted)
        function.setArgAttr(argument.getArgNumber(), kWasRestricted,
                            UnitAttr::get(module->getContext()));
}

void passMemrefsAsDescriptors(Operation *module) {
  for (FunctionOpInterface function : publicFunctions(module))
    function->removeAttr("llvm.bareptr");
}

std::string signaturesOf(Operation *module) {
  json::Array functions;
  for (FunctionOpInterface function : publicFunctions(module)) {
    json::Array arguments, results;
    for (unsigned i = 0; i < function.getNumArguments(); ++i)
      arguments.emplace_back(describeArgument(function, i));
    for (const auto [i, type] : enumerate(function.getResultTypes()))
      results.emplace_back(
          describe(asWritten(type, function.getResultAttr(i, kWasTensor))));
    const StringRef name = function.getName();
    json::Object row{
        {"name", json::isUTF8(name) ? name.str() : json::fixUTF8(name)},
        {"arguments", std::move(arguments)},
        {"results", std::move(results)}};
    if (Operation *op = CaptureCheck().findIn(function))
      row["uncapturable"] = nameOf(op).str();
    functions.emplace_back(std::move(row));
  }
  return textOf(json::Value(std::move(functions)));
}

std::string keepHostFunctions(const std::string &signatures,
                              Operation *lowered) {
  const SymbolTable symbols(lowered);
  json::Value rows = cantFail(json::parse(signatures));
  json::Array kept;
  for (json::Value &row : *rows.getAsArray())
    if (symbols.lookup(row.getAsObject()->getString("name").value_or("")))
      kept.push_back(std::move(row));
  return textOf(json::Value(std::move(kept)));
}

} // namespace gantry::engine
