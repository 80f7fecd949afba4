// Puts each access that the user wrote under a test of its indices, in a
// checked program. An access that fails the test is reported and left out.

#include "engine/lowering/CallBuilder.h"
#include "engine/lowering/Rewriting.h"
#include "engine/lowering/Stages.h"
#include "engine/lowering/StepsPass.h"
#include "engine/lowering/checks/Accesses.h"
#include "engine/lowering/checks/Bounds.h"
#include "engine/lowering/checks/BufferNames.h"
#include "runtime/support/process/Settings.h"
#include "runtime/trace/EngineChecks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace gantry::engine {
namespace {

/// The host's reporter takes printf's arguments. Its weak symbol is
/// kBadIndexHook.
constexpr StringLiteral kReporter = "__gantry_bad_index";
constexpr StringLiteral kReporterSupport = R"mlir(
!ptr = !llvm.ptr
llvm.func @exit(i32)
llvm.func @vdprintf(i32, !ptr, !ptr) -> i32
llvm.func extern_weak @__gantry_report_index(!ptr, !ptr)

llvm.func internal @__gantry_bad_index(%format: !ptr, ...)
    attributes {passthrough = ["cold", "noinline"]} {
  %one = llvm.mlir.constant(1 : i32) : i32
  %arguments = llvm.alloca %one x !llvm.array<4 x i64> : (i32) -> !ptr
  llvm.intr.vastart %arguments : !ptr
  %hook = llvm.mlir.addressof @__gantry_report_index : !ptr
  %null = llvm.mlir.zero : !ptr
  %isAlone = llvm.icmp "eq" %hook, %null : !ptr
  llvm.cond_br %isAlone, ^alone, ^hooked
^hooked:
  llvm.call @__gantry_report_index(%format, %arguments) : (!ptr, !ptr) -> ()
  llvm.intr.vaend %arguments : !ptr
  llvm.return
^alone:
  %stderr = llvm.mlir.constant(2 : i32) : i32
  %ignored = llvm.call @vdprintf(%stderr, %format, %arguments)
      : (i32, !ptr, !ptr) -> i32
  llvm.call @exit(%one) : (i32) -> ()
  llvm.return
}
)mlir";

/// CUDA's vprintf takes this many arguments.
constexpr size_t kMostPrinted = 32;

std::string escapeFormat(StringRef text) {
  return llvm::join(llvm::split(text, '%'), "%%");
}

bool isAtomic(Operation *op) {
  return isa<memref::AtomicRMWOp, memref::GenericAtomicRMWOp>(op);
}

/// Returns the format of the report. It takes the indices, and then the dynamic
/// sizes.
std::string formatFor(Operation *op, MemRefType type, const AccessMark &mark) {
  // One of the user's passes may have put another buffer in the named one's
  // place.
  const bool isSame = mark.type.getShape() == type.getShape() &&
                      mark.type.getElementType() == type.getElementType();
  const std::string place = placeOf(op);
  return concat(
      kBadIndexPrefix, escapeFormat(place), place.empty() ? "" : ": ",
      kBadIndexKind, ": ",
      isAtomic(op)                 ? "atomic update"
      : isa<memref::SubViewOp>(op) ? "subview"
      : op->getNumResults() != 0   ? "read"
                                   : "write",
      " of ",
      isSame && !mark.name.empty() ? escapeFormat(mark.name) : "element ", '[',
      join(SmallVector<const char *>(type.getRank(), "%lld"), ", "), "] of ",
      spellShape(type, isa<TensorType>(mark.type), "%lld"), '\n');
}

/// Whether the operation can be left out, with zeros for its results. All the
/// lanes of a warp must take part in a matrix operation.
bool canSkip(Operation *op) {
  return !isa<gpu::SubgroupMmaStoreMatrixOp>(op) &&
         llvm::all_of(op->getResultTypes(), [](Type type) {
           return getElementTypeOrSelf(type).isSignlessIntOrIndexOrFloat() &&
                  (isa<VectorType>(type) || !isa<ShapedType>(type));
         });
}

class IndexChecker {
public:
  IndexChecker(ModuleOp module, const Target *target, bool goesOn)
      : host(module, kReporterSupport), target(target), goesOn(goesOn) {}

  void check(Operation *op, const AccessMark &mark) {
    const Value buffer = accessedBuffer(op);
    const auto type = cast<MemRefType>(buffer.getType());
    auto kernels = op->getParentOfType<gpu::GPUModuleOp>();
    if ((kernels && !target) || type.getRank() == 0 ||
        type.getRank() + type.getNumDynamicDims() > kMostPrinted)
      return;
    Operation *whole = op;
    if (auto maskable = dyn_cast<vector::MaskableOpInterface>(op);
        maskable && maskable.isMasked())
      whole = maskable.getMaskingOp();

    // In a function that has line tables, LLVM needs a location on each call.
    const Location place =
        placeOf(op).empty()
            ? FileLineColLoc::get(op->getContext(), "<unknown>", 0, 0)
            : op->getLoc();
    ImplicitLocOpBuilder b(place, whole);
    SmallVector<Value> sizes, dynamicSizes;
    for (int64_t i = 0; i < type.getRank(); ++i) {
      sizes.push_back(b.createOrFold<memref::DimOp>(buffer, i));
      if (type.isDynamicDim(i))
        dynamicSizes.push_back(sizes.back());
    }
    const BoundsTest test = testBounds(b, op, sizes);
    Value holds = test.holds;
    if (kernels && mayBeDynamicWorkgroupMemory(type))
      holds = b.createOrFold<arith::OrIOp>(
          holds,
          b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, sizes[0],
                                        arith::ConstantIndexOp::create(b, 0)));
    if (matchPattern(holds, m_One()))
      return;

    const bool skips = canSkip(op);
    auto branch = scf::IfOp::create(
        b, skips ? TypeRange(whole->getResultTypes()) : TypeRange(), holds,
        /*addThenBlock=*/true, /*addElseBlock=*/true);
    b.setInsertionPointToEnd(branch.elseBlock());
    SmallVector<Value> printed;
    for (const Value number :
         llvm::concat<Value>(test.culprit(b), dynamicSizes))
      printed.push_back(arith::IndexCastOp::create(b, b.getI64Type(), number));
    report(b, kernels, formatFor(op, type, mark), printed);
    // A loop may spin on an atomic, and would never end on zeros.
    if (kernels && (!goesOn || !skips || isAtomic(op)))
      LLVM::Trap::create(b);
    SmallVector<Value> zeros;
    for (const Type result : branch.getResultTypes())
      zeros.push_back(arith::ConstantOp::create(b, b.getZeroAttr(result)));
    scf::YieldOp::create(b, zeros);

    b.setInsertionPointToEnd(branch.thenBlock());
    if (skips) {
      whole->replaceAllUsesWith(branch);
      whole->moveBefore(branch.thenBlock(), branch.thenBlock()->end());
    }
    scf::YieldOp::create(b, skips ? ValueRange(whole->getResults())
                                  : ValueRange());
  }

private:
  /// Its size is the launch's, and MLIR gives it as zero, both for
  /// gpu.dynamic_shared_memory and for a global.
  static bool mayBeDynamicWorkgroupMemory(MemRefType type) {
    return type.getRank() == 1 &&
           (type.getDimSize(0) == 0 ||
            (type.isDynamicDim(0) && type.getElementType().isInteger(8)));
  }

  static Value addFormat(ImplicitLocOpBuilder &b, SymbolTable &symbols,
                         const std::string &format, unsigned addressSpace) {
    OpBuilder detached(b.getContext());
    auto text = LLVM::GlobalOp::create(
        detached, b.getLoc(),
        LLVM::LLVMArrayType::get(b.getI8Type(), format.size() + 1),
        /*isConstant=*/true, LLVM::Linkage::Internal, "__gantry_index_format",
        b.getStringAttr(format + '\0'), /*alignment=*/0, addressSpace);
    symbols.insert(text);
    return toGeneric(b, LLVM::AddressOfOp::create(b, text));
  }

  static Value toGeneric(ImplicitLocOpBuilder &b, Value pointer) {
    return b.createOrFold<LLVM::AddrSpaceCastOp>(
        b.getType<LLVM::LLVMPointerType>(), pointer);
  }

  /// Defines a function that passes a format and numbers to vprintf. It keeps
  /// their array out of the kernel's frame and loops.
  LLVM::LLVMFuncOp defineKernelReporter(Location place, SymbolTable &symbols,
                                        TypeRange types) const {
    ImplicitLocOpBuilder b(place, place.getContext());
    const Type pointer = b.getType<LLVM::LLVMPointerType>();
    auto print = symbols.lookup<LLVM::LLVMFuncOp>("vprintf");
    if (!print) {
      print = LLVM::LLVMFuncOp::create(
          b, "vprintf",
          LLVM::LLVMFunctionType::get(b.getI32Type(), {pointer, pointer}));
      symbols.insert(print);
    }
    auto reporter = LLVM::LLVMFuncOp::create(
        b, kReporter,
        LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(),
                                    llvm::to_vector(types)),
        LLVM::Linkage::Internal);
    reporter.setNoInline(true);
    symbols.insert(reporter);
    b.setInsertionPointToEnd(reporter.addEntryBlock(b));
    const auto numbers = reporter.getArguments().drop_front();
    const Value array = toGeneric(
        b, LLVM::AllocaOp::create(
               b, b.getType<LLVM::LLVMPointerType>(target->stackAddressSpace),
               b.getI64Type(),
               LLVM::ConstantOp::create(b, b.getI32Type(), numbers.size())));
    for (const auto [i, number] : enumerate(numbers))
      LLVM::StoreOp::create(
          b, number,
          LLVM::GEPOp::create(b, pointer, b.getI64Type(), array,
                              ArrayRef<LLVM::GEPArg>(static_cast<int32_t>(i))));
    LLVM::CallOp::create(b, print, ValueRange{reporter.getArgument(0), array});
    LLVM::ReturnOp::create(b, ValueRange());
    return reporter;
  }

  /// `kernels` is null in host code.
  void report(ImplicitLocOpBuilder &b, gpu::GPUModuleOp kernels,
              const std::string &format, ValueRange numbers) {
    SymbolTable &symbols =
        kernels ? tables.getSymbolTable(kernels) : host.symbols;
    SmallVector<Value> arguments = {
        addFormat(b, symbols, format, kernels ? kGlobalSpace : 0)};
    append_range(arguments, numbers);
    LLVM::LLVMFuncOp &reporter = reporters[{kernels, numbers.size()}];
    if (!reporter && kernels) {
      reporter = defineKernelReporter(b.getLoc(), symbols,
                                      ValueRange(arguments).getTypes());
    } else if (!reporter) {
      host.import(kReporter);
      reporter = symbols.lookup<LLVM::LLVMFuncOp>(kReporter);
    }
    LLVM::CallOp::create(b, reporter, arguments);
  }

  CallBuilder host;
  SymbolTableCollection tables;
  /// By the gpu.module, or null for the host, and by how many numbers it takes.
  DenseMap<std::pair<Operation *, size_t>, LLVM::LLVMFuncOp> reporters;
  /// It is null if kernels are left as they are.
  const Target *target;
  const bool goesOn;
};

/// It runs once kernels are outlined, so each function is the host's or a
/// device's, and before any access is expanded.
struct IndicesPass : PassWrapper<IndicesPass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(IndicesPass)

  IndicesPass() = default;
  IndicesPass(const IndicesPass &other) : PassWrapper(other) {}

  StringRef getArgument() const override { return "gantry-check-indices"; }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    loadHostDialects(&getContext());
    const Target *target = targetNamed(vendor);
    if (target)
      for (auto kernels : module.getOps<gpu::GPUModuleOp>())
        addBufferNames(kernels);
    SmallVector<std::pair<Operation *, AccessMark>> accesses;
    module.walk([&](Operation *op) {
      const Value buffer = accessedBuffer(op);
      const std::optional<AccessMark> mark = markOf(op);
      if (mark && buffer && isa<MemRefType>(buffer.getType()) &&
          op->getParentOfType<FunctionOpInterface>() && !isScalable(op))
        accesses.emplace_back(op, *mark);
    });
    eraseMarks(module);
    IndexChecker checker(module, target, goesOn);
    for (const auto &[op, mark] : accesses)
      checker.check(op, mark);
  }

  static bool isScalable(Operation *op) {
    const auto scales = [](Type type) {
      const auto vector = dyn_cast<VectorType>(type);
      return vector && vector.isScalable();
    };
    return llvm::any_of(op->getOperandTypes(), scales) ||
           llvm::any_of(op->getResultTypes(), scales);
  }

  /// The kernels' target. With none, only host code is checked.
  Option<std::string> vendor{*this, "vendor"};
  /// Whether a kernel's thread goes on after a report, where it would trap.
  Option<bool> goesOn{*this, "continue"};
};

} // namespace

void markUsersAccesses(Plan &plan) {
  if (plan.options.isChecked() || plan.options.isProfiled())
    plan.add({"gantry-mark-accesses"});
}

void checkIndices(Plan &plan) {
  if (!plan.options.isChecked())
    return;
  // Only the CPU device runs bitcode.
  const Target *target = plan.device.target;
  const bool canReport =
      target && (target->hasVprintf || plan.device.format == "llvm");
  plan.add({concat("gantry-check-indices{continue=",
                   int{settings().onError == OnError::Continue},
                   canReport ? concat(" vendor=", target->name) : "", '}')});
}

void registerIndexPasses() {
  StepsPass<>::add("gantry-mark-accesses", {[](Operation *root) {
                     markAccesses(root, nullptr);
                     return success();
                   }});
  PassRegistration<IndicesPass>();
}

} // namespace gantry::engine
