// Passes on the gpu dialect. They put tokens and buffers into the forms that
// MLIR can lower, and take lowered kernels to a binary.

#include "tools/engine/Passes.h"
#include "tools/engine/Survey.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Target/LLVM/ModuleToObject.h"

using namespace mlir;

namespace gantry::engine {
namespace {

Type tokenType(MLIRContext *context) {
  return gpu::AsyncTokenType::get(context);
}

Value newStream(OpBuilder &builder, Location place, ValueRange after) {
  return gpu::WaitOp::create(builder, place, tokenType(builder.getContext()),
                             after)
      .getAsyncToken();
}

/// Sets the first or last of the segment sizes `name`, if there are any.
void resizeSegment(Operation *op, StringRef name, bool last, int32_t size) {
  const auto old = op->getAttrOfType<DenseI32ArrayAttr>(name);
  if (!old)
    return;
  SmallVector<int32_t> sizes(old.asArrayRef());
  (last ? sizes.back() : sizes.front()) = size;
  op->setAttr(name, DenseI32ArrayAttr::get(op->getContext(), sizes));
}

/// Replaces `op` by a copy that depends on `stream` alone and gives a token or,
/// if `stream` is null, has neither. Returns the token. The old token, if any,
/// gives way to the new one or else to `standIn`.
Value rebuild(gpu::AsyncOpInterface op, Value stream, Value standIn = {}) {
  Value oldToken = op.getAsyncToken();
  const ValueRange oldValues = op->getResults().drop_back(oldToken ? 1 : 0);
  SmallVector<Value> operands(
      op->getOperands().drop_front(op.getAsyncDependencies().size()));
  SmallVector<Type> types(oldValues.getTypes());
  if (stream) {
    operands.insert(operands.begin(), stream);
    types.push_back(stream.getType());
  }
  Operation *copy = OpBuilder(op).insert(Operation::create(
      op.getLoc(), op->getName(), types, operands,
      op->getDiscardableAttrDictionary(), op->getPropertiesStorage(), {}, 0));
  resizeSegment(copy, "operandSegmentSizes", /*last=*/false, stream ? 1 : 0);
  resizeSegment(copy, "resultSegmentSizes", /*last=*/true, stream ? 1 : 0);

  const Value token = stream ? copy->getResults().back() : standIn;
  SmallVector<Value> results(copy->getResults().take_front(oldValues.size()));
  if (oldToken)
    results.push_back(token);
  op->replaceAllUsesWith(results);
  op.erase();
  return token;
}

/// Managed memory is allocated at once, and so lowers only without tokens.
void allocateAtOnce(gpu::AllocOp alloc) {
  const bool blocks = !alloc.getAsyncToken();
  if (blocks && alloc.getAsyncDependencies().empty())
    return;
  OpBuilder builder(alloc);
  const Location place = alloc.getLoc();
  const Value stream = newStream(builder, place, alloc.getAsyncDependencies());
  if (blocks)
    gpu::WaitOp::create(builder, place, Type(), stream);
  rebuild(alloc, {}, stream);
}

/// Every other operation lowers only with one dependency and a token. A launch
/// may also have no dependency.
void giveOneStream(gpu::AsyncOpInterface op) {
  const size_t dependencies = op.getAsyncDependencies().size();
  const bool blocks = !op.getAsyncToken();
  if (dependencies == 1 && !blocks)
    return;
  if (dependencies == 0 && isa<gpu::LaunchFuncOp>(op))
    return;
  OpBuilder builder(op);
  const Location place = op.getLoc();
  const Value stream = newStream(builder, place, op.getAsyncDependencies());
  const Value done = rebuild(op, stream);
  builder.setInsertionPointAfterValue(done);
  if (blocks)
    gpu::WaitOp::create(builder, place, Type(), done);
}

/// MLIR's gpu-async-region would also chain the operations that are right as
/// they are, and so change what may overlap.
struct StreamsPass : PassWrapper<StreamsPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(StreamsPass)

  StringRef getArgument() const override { return "gantry-gpu-streams"; }

  void runOnOperation() override {
    getOperation().walk([](gpu::AsyncOpInterface op) {
      auto alloc = dyn_cast<gpu::AllocOp>(*op);
      if (alloc && alloc.getHostShared())
        allocateAtOnce(alloc);
      else if (!isa<gpu::WaitOp, gpu::LaunchOp>(op))
        giveOneStream(op);
    });
  }
};

void replaceTypes(AttrTypeReplacer &replacer, Operation *root) {
  replacer.recursivelyReplaceElementsIn(root, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

/// The async lowering does not know how to store a GPU token, and the GPU
/// lowering does not know async functions, so neither could go first. With this
/// an !async.value holds the token's handle, as a pointer.
struct TaskTokensPass : PassWrapper<TaskTokensPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(TaskTokensPass)

  StringRef getArgument() const override { return "gantry-gpu-task-tokens"; }

  LogicalResult initialize(MLIRContext *context) override {
    context->getOrLoadDialect("gpu");
    context->getOrLoadDialect("llvm");
    token = tokenType(context);
    handle = LLVM::LLVMPointerType::get(context);
    return success();
  }

  void runOnOperation() override {
    AttrTypeReplacer inValues;
    inValues.addReplacement([&](Type type) {
      if (type.getDialect().getNamespace() != "async")
        return type;
      return type.replace([&](gpu::AsyncTokenType) { return handle; });
    });
    replaceTypes(inValues, getOperation());
    getOperation().walk([&](Operation *op) {
      const StringRef name = op->getName().getStringRef();
      if (name == "async.yield" || name == "async.return")
        storeHandles(op);
      else if (name == "async.await")
        loadHandles(op->getResults());
      else if (name == "async.execute")
        loadHandles(op->getRegion(0).getArguments());
    });
  }

  void storeHandles(Operation *op) const {
    OpBuilder builder(op);
    for (OpOperand &operand : op->getOpOperands())
      if (operand.get().getType() == token)
        operand.set(UnrealizedConversionCastOp::create(builder, op->getLoc(),
                                                       handle, operand.get())
                        .getResult(0));
  }

  void loadHandles(ValueRange values) const {
    OpBuilder builder(token.getContext());
    for (Value value : values) {
      if (value.getType() != token)
        continue;
      value.setType(handle);
      builder.setInsertionPointAfterValue(value);
      auto cast = UnrealizedConversionCastOp::create(builder, value.getLoc(),
                                                     token, value);
      value.replaceAllUsesExcept(cast.getResult(0), cast);
    }
  }

  Type token, handle;
};

/// The host's conversions do not know #gpu.address_space<global>. A generic
/// pointer reaches the same memory.
struct GenericPass : PassWrapper<GenericPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(GenericPass)

  StringRef getArgument() const override { return "gantry-gpu-generic-memory"; }

  void runOnOperation() override {
    const Attribute global =
        gpu::AddressSpaceAttr::get(&getContext(), gpu::AddressSpace::Global);
    AttrTypeReplacer replacer;
    replacer.addReplacement([&](MemRefType type) -> Type {
      if (type.getMemorySpace() != global)
        return type;
      return MemRefType::Builder(type).setMemorySpace({});
    });
    replaceTypes(replacer, getOperation());
  }
};

struct CheckPass : PassWrapper<CheckPass, OperationPass<gpu::GPUModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(CheckPass)

  StringRef getArgument() const override { return "gantry-check-kernels"; }

  void runOnOperation() override {
    if (!checkLowered(getOperation()))
      signalPassFailure();
  }
};

/// Links what the target names, and nothing else.
class BitcodeWriter : public LLVM::ModuleToObject {
public:
  BitcodeWriter(Operation &kernels, Attribute target, StringRef chip, int level)
      : ModuleToObject(kernels, kCuda.triple, chip, /*features=*/"", level) {
    // `link` is the one array in an #nvvm.target.
    target.walk([&](ArrayAttr link) { libraries = link; });
  }

private:
  using Modules = SmallVector<std::unique_ptr<llvm::Module>>;

  std::optional<Modules> loadBitcodeFiles(llvm::Module &code) override {
    Modules modules;
    if (libraries && failed(loadBitcodeFilesFromList(
                         code.getContext(), libraries.getValue(), modules)))
      return std::nullopt;
    return modules;
  }

  ArrayAttr libraries;
};

/// gpu-module-to-binary{format=llvm} for NVVM, but without libdevice. The CPU
/// device has its own, and MLIR's pass links NVIDIA's whenever the environment
/// names a toolkit.
struct EmbedPass : PassWrapper<EmbedPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(EmbedPass)

  EmbedPass() = default;
  EmbedPass(const EmbedPass &other) : PassWrapper(other) {}

  StringRef getArgument() const override { return "gantry-embed-bitcode"; }

  void runOnOperation() override {
    for (auto kernels :
         llvm::make_early_inc_range(getOperation().getOps<gpu::GPUModuleOp>()))
      if (failed(embed(kernels)))
        return signalPassFailure();
  }

  LogicalResult embed(gpu::GPUModuleOp kernels) {
    const ArrayAttr targets = kernels.getTargetsAttr();
    const Attribute target = targets ? targets[0] : nullptr;
    if (!target || target.getDialect().getNamespace() != "nvvm")
      return kernels.emitError("the first target is not an #nvvm.target");
    const auto bitcode = BitcodeWriter(*kernels, target, chip, level).run();
    if (!bitcode)
      return failure();
    OpBuilder builder(kernels);
    const Attribute object = gpu::ObjectAttr::get(
        target, gpu::CompilationTarget::Offload,
        builder.getStringAttr(StringRef(bitcode->data(), bitcode->size())));
    gpu::BinaryOp::create(builder, kernels.getLoc(), kernels.getName(),
                          /*offloadingHandler=*/nullptr, ArrayRef(object));
    kernels.erase();
    return success();
  }

  Option<std::string> chip{*this, "chip"};
  Option<int> level{*this, "O", llvm::cl::init(2)};
};

} // namespace

void registerGpuPasses() {
  PassRegistration<StreamsPass>();
  PassRegistration<TaskTokensPass>();
  PassRegistration<GenericPass>();
  PassRegistration<CheckPass>();
  PassRegistration<EmbedPass>();
}

} // namespace gantry::engine
