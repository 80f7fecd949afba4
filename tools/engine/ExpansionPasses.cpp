// Rewrites that MLIR has, but offers as no pass or not with these options.

#include "tools/engine/Passes.h"

#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SparseTensor/Transforms/Passes.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace gantry::engine {
namespace {

void loadDialectsOfPatterns(MLIRContext *context) {
  for (const char *name : {"affine", "arith", "cf", "gpu", "index", "memref",
                           "scf", "ub", "vector"})
    context->getOrLoadDialect(name);
}

/// Leaves all other operations as they are.
void apply(ArrayRef<Operation *> ops, RewritePatternSet patterns) {
  GreedyRewriteConfig config;
  config.setStrictness(GreedyRewriteStrictness::ExistingAndNewOps);
  // Whatever is left is reported at the end, at its location.
  (void)applyOpPatternsGreedily(ops, std::move(patterns), config);
}

SmallVector<Operation *> vectorAndSubgroupOps(Operation *root) {
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) {
    if (isa_and_nonnull<vector::VectorDialect>(op->getDialect()) ||
        isa<gpu::SubgroupReduceOp, gpu::SubgroupIdOp>(op))
      ops.push_back(op);
  });
  return ops;
}

/// Operations that neither the host's conversions nor a kernel's know.
struct ExpandPass : PassWrapper<ExpandPass, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ExpandPass)

  ExpandPass() = default;
  ExpandPass(const ExpandPass &other) : PassWrapper(other) {}

  StringRef getArgument() const override { return "gantry-expand"; }

  LogicalResult initialize(MLIRContext *context) override {
    loadDialectsOfPatterns(context);
    return success();
  }

  void runOnOperation() override {
    const WalkResult checked = getOperation()->walk(
        [&](gpu::SubgroupReduceOp op) { return checkWholeSubgroups(op); });
    if (checked.wasInterrupted())
      return signalPassFailure();
    RewritePatternSet patterns(&getContext());
    vector::MaskOp::getCanonicalizationPatterns(patterns, &getContext());
    vector::populateVectorMaskLoweringPatternsForSideEffectingOps(patterns);
    vector::populateVectorMultiReductionLoweringPatterns(
        patterns, vector::VectorMultiReductionLowering::InnerReduction);
    vector::populateVectorScanLoweringPatterns(patterns);
    populateGpuSubgroupIdPatterns(patterns);
    populateGpuBreakDownSubgroupReducePatterns(patterns, 32, /*benefit=*/2);
    populateGpuLowerSubgroupReduceToShufflePatterns(patterns, subgroupSize);
    populateGpuLowerClusteredSubgroupReduceToShufflePatterns(patterns,
                                                             subgroupSize);
    apply(vectorAndSubgroupOps(getOperation()), std::move(patterns));
    getOperation()->walk([&](Operation *op) {
      if (isa<gpu::SubgroupSizeOp, gpu::NumSubgroupsOp>(op))
        replaceCount(op);
    });
  }

  void replaceCount(Operation *op) {
    IRRewriter builder(op);
    const Location place = op->getLoc();
    Value count = arith::ConstantIndexOp::create(builder, place, subgroupSize);
    if (isa<gpu::NumSubgroupsOp>(op)) {
      using enum gpu::Dimension;
      Value threads = gpu::BlockDimOp::create(builder, place, x);
      for (const gpu::Dimension dimension : {y, z})
        threads = arith::MulIOp::create(
            builder, place, threads,
            gpu::BlockDimOp::create(builder, place, dimension));
      count = arith::CeilDivUIOp::create(builder, place, threads, count);
    }
    builder.replaceOp(op, count);
  }

  /// The shuffles that a reduction becomes read every lane.
  WalkResult checkWholeSubgroups(gpu::SubgroupReduceOp op) {
    auto kernel = op->getParentOfType<gpu::GPUFuncOp>();
    const auto sizes = kernel ? kernel.getKnownBlockSize() : std::nullopt;
    const int64_t threads = sizes ? llvm::product_of(*sizes) : 0;
    const std::optional<uint32_t> cluster = op.getClusterSize();
    const int64_t lanes =
        cluster ? *cluster * op.getClusterStride() : subgroupSize;
    if (threads % lanes == 0)
      return WalkResult::advance();
    return op.emitError() << "this reduction needs whole groups of " << lanes
                          << " threads, and a block has " << threads;
  }

  Option<unsigned> subgroupSize{*this, "subgroup-size", llvm::cl::init(32)};
};

/// What convert-vector-to-llvm does first. That pass cannot run on a kernel,
/// whose address spaces it does not know.
struct KernelVectorsPass : PassWrapper<KernelVectorsPass, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(KernelVectorsPass)

  StringRef getArgument() const override {
    return "gantry-expand-kernel-vectors";
  }

  LogicalResult initialize(MLIRContext *context) override {
    loadDialectsOfPatterns(context);
    return success();
  }

  void runOnOperation() override {
    using namespace vector;
    RewritePatternSet patterns(&getContext());
    populateVectorBitCastLoweringPatterns(patterns);
    populateVectorBroadcastLoweringPatterns(patterns);
    populateVectorContractLoweringPatterns(patterns,
                                           VectorContractLowering::Dot);
    populateVectorFromElementsUnrollPatterns(patterns);
    populateVectorGatherLoweringPatterns(patterns);
    populateVectorInsertExtractStridedSliceTransforms(patterns);
    populateVectorInterleaveLoweringPatterns(patterns);
    populateVectorMaskMaterializationPatterns(
        patterns, /*force32BitVectorIndices=*/false);
    populateVectorMaskOpLoweringPatterns(patterns);
    populateVectorRankReducingFMAPattern(patterns);
    populateVectorShapeCastLoweringPatterns(patterns);
    populateVectorStepLoweringPatterns(patterns);
    populateVectorToElementsUnrollPatterns(patterns);
    populateVectorTransferLoweringPatterns(patterns, /*maxTransferRank=*/1);
    populateVectorTransposeLoweringPatterns(patterns,
                                            VectorTransposeLowering::EltWise);
    apply(vectorAndSubgroupOps(getOperation()), std::move(patterns));
  }
};

/// Linalg operations that are no loop nest. MLIR takes them apart only through
/// the transform dialect, so a script is put in the module for a moment.
struct DecomposePass : PassWrapper<DecomposePass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(DecomposePass)

  static constexpr StringLiteral kScript = R"(
    !any = !transform.any_op
    module attributes {transform.with_named_sequence} {
      transform.named_sequence @gantry_decompose(%root: !any {transform.readonly}) {
        %softmax = transform.structured.match ops{["linalg.softmax"]} in %root : (!any) -> !any
        %parts = transform.structured.decompose_interface %softmax : (!any) -> !any
        %packs = transform.structured.match ops{["linalg.pack"]} in %root
            : (!any) -> !transform.op<"linalg.pack">
        %packed:3 = transform.structured.lower_pack %packs : (!transform.op<"linalg.pack">)
            -> (!transform.op<"tensor.pad">, !transform.op<"tensor.expand_shape">,
                !transform.op<"linalg.transpose">)
        %unpacks = transform.structured.match ops{["linalg.unpack"]} in %root
            : (!any) -> !transform.op<"linalg.unpack">
        %unpacked:4 = transform.structured.lower_unpack %unpacks : (!transform.op<"linalg.unpack">)
            -> (!transform.op<"tensor.empty">, !transform.op<"linalg.transpose">,
                !transform.op<"tensor.collapse_shape">, !transform.op<"tensor.extract_slice">)
        transform.yield
      }
    })";

  StringRef getArgument() const override { return "gantry-decompose"; }

  LogicalResult initialize(MLIRContext *context) override {
    context->getOrLoadDialect("transform");
    return success();
  }

  void runOnOperation() override {
    const OwningOpRef<ModuleOp> script =
        parseSourceString<ModuleOp>(kScript, &getContext(), getArgument());
    if (!script)
      return signalPassFailure();
    getOperation().push_back(*script);
    OpPassManager passes(ModuleOp::getOperationName());
    if (failed(parsePassPipeline(
            "transform-interpreter{entry-point=gantry_decompose}", passes)) ||
        failed(runPipeline(passes, getOperation())))
      signalPassFailure();
  }
};

/// Bufferization assumes that a function which is only declared writes to its
/// arguments, and cannot copy an unranked tensor to allow for that. So a tensor
/// could not be used after it was printed.
struct ReadOnlyPass : PassWrapper<ReadOnlyPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ReadOnlyPass)

  StringRef getArgument() const override { return "gantry-read-only-tensors"; }

  void runOnOperation() override {
    constexpr StringLiteral access = "bufferization.access";
    for (auto function : getOperation().getOps<FunctionOpInterface>())
      for (const auto [index, type] : enumerate(function.getArgumentTypes()))
        if (function.isExternal() && isa<UnrankedTensorType>(type) &&
            !function.getArgAttr(index, access))
          function.setArgAttr(index, access,
                              StringAttr::get(&getContext(), "read"));
  }
};

/// The async lowering refuses a loop that is in a task and has async operations
/// in it, and a task's body may not have branches. It does take branches inside
/// an scf.execute_region, so this makes such a loop into that. In an async
/// function, branches are enough.
struct TaskLoopsPass : PassWrapper<TaskLoopsPass, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(TaskLoopsPass)

  StringRef getArgument() const override { return "gantry-task-loops"; }

  LogicalResult initialize(MLIRContext *context) override {
    loadDialectsOfPatterns(context);
    return success();
  }

  static bool isAsync(Operation *op) {
    return op->getName().getDialectNamespace() == "async";
  }

  static bool isStructured(Operation *op) {
    return isa_and_nonnull<scf::SCFDialect>(op->getDialect());
  }

  void runOnOperation() override {
    llvm::SetVector<Operation *> outermost, all;
    getOperation()->walk([&](Operation *op) {
      if (!isAsync(op))
        return;
      SmallVector<Operation *> around;
      Operation *owner = op->getParentOp();
      for (; isStructured(owner); owner = owner->getParentOp())
        around.push_back(owner);
      if (around.empty() || !isAsync(owner))
        return;
      if (!isa<FunctionOpInterface>(owner))
        outermost.insert(around.back());
      all.insert_range(around);
    });
    for (Operation *op : outermost)
      enclose(op);
    RewritePatternSet patterns(&getContext());
    populateSCFToControlFlowConversionPatterns(patterns);
    apply(all.getArrayRef(), std::move(patterns));
  }

  static void enclose(Operation *op) {
    OpBuilder builder(op);
    auto region = scf::ExecuteRegionOp::create(builder, op->getLoc(),
                                               op->getResultTypes());
    op->replaceAllUsesWith(region);
    builder.createBlock(&region.getRegion());
    op->moveBefore(
        scf::YieldOp::create(builder, op->getLoc(), op->getResults()));
  }
};

/// The registered sparsification-and-bufferization never frees a sparse tensor.
std::unique_ptr<Pass> createSparsifier(bool callsLibraries) {
  constexpr auto serial = SparseParallelizationStrategy::kNone;
  return createSparsificationAndBufferizationPass(
      getBufferizationOptionsForSparsification(/*analysisOnly=*/false),
      SparsificationOptions(serial, /*enableRT=*/false),
      /*createSparseDeallocs=*/true, /*enableRuntimeLibrary=*/false,
      /*enableBufferInitialization=*/false, /*vectorLength=*/0,
      /*enableVLAVectorization=*/false, /*enableSIMDIndex32=*/false,
      callsLibraries, SparseEmitStrategy::kFunctional, serial);
}

} // namespace

void registerExpansionPasses() {
  PassRegistration<DecomposePass>();
  PassRegistration<ExpandPass>();
  PassRegistration<KernelVectorsPass>();
  PassRegistration<ReadOnlyPass>();
  PassRegistration<TaskLoopsPass>();
  PassPipelineRegistration<>(
      "gantry-sparsify", "Sparsify and bufferize",
      [](OpPassManager &passes) { passes.addPass(createSparsifier(false)); });
  PassPipelineRegistration<>(
      "gantry-sparsify-to-gpu", "The same, with calls of cuSPARSE",
      [](OpPassManager &passes) { passes.addPass(createSparsifier(true)); });
}

} // namespace gantry::engine
