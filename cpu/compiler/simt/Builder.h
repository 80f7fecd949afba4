// Helps passes to emit and recognise the SIMT operations of
// cpu/abi/Operations.h in LLVM IR.

#ifndef GANTRY_CPU_COMPILER_SIMT_BUILDER_H
#define GANTRY_CPU_COMPILER_SIMT_BUILDER_H

#include "cpu/abi/Operations.h"
#include "cpu/compiler/simt/HostConstants.h"

#include "llvm/IR/IRBuilder.h"

namespace gantry::cpu::simt {

inline constexpr unsigned kGlobalAddressSpace = 1, kSharedAddressSpace = 3;
inline constexpr unsigned kConstantAddressSpace = 4, kPrivateAddressSpace = 5;

/// The attribute of a function that refers to shared variables only to compare
/// addresses with them. A kernel that calls it needs no room for those
/// variables.
inline constexpr const char *kOnlyComparesAddresses = "only-compares-addresses";

/// The kind of metadata on a load through the read-only cache.
inline constexpr const char *kIsReadOnly = "simt.read_only";

/// The attribute of an integer parameter that holds the bits of a float.
inline constexpr const char *kHoldsFloat = "holds-float";

/// These attributes go on a call of Op::Collective or of a fiber function (see
/// isFiberCall). The first two say that it accesses shared memory before it
/// returns. kNeedsFiber says that it needs the fiber executor's state.
/// kWaitsAsWarp says that it may wait for other warps, and that one call can
/// stand for all the lanes that have the same arguments.
inline constexpr const char *kReadsShared = "reads-shared";
inline constexpr const char *kWritesShared = "writes-shared";
inline constexpr const char *kNeedsFiber = "needs-fiber";
inline constexpr const char *kWaitsAsWarp = "waits-as-warp";
/// This goes on a kWaitsAsWarp call that signals nothing, so that no other
/// thread depends on it. An arrival at a barrier is not such a call.
inline constexpr const char *kOnlyObserves = "only-observes";
/// This goes on a wait whose second argument is the number of an mbarrier's
/// phase, from the token of an arrival.
inline constexpr const char *kTakesPhase = "takes-phase";
/// These two are for checked runs. The first goes on a warp operation that all
/// lanes must make together, and the second on a collective whose outputs,
/// which replace its first inputs, may be used only after a wait.
inline constexpr const char *kNeedsWholeWarp = "needs-whole-warp";
inline constexpr const char *kIsAsynchronous = "is-asynchronous";
/// This goes on an arrival, a wait or a warp operation that orders memory only
/// through a fence, and on a block's barrier that orders only shared memory.
inline constexpr const char *kIsRelaxed = "is-relaxed";

/// Whether the value is a call with one of those attributes.
bool isMarked(const llvm::Value &value, const char *attribute);
void mark(llvm::CallInst &call, const char *attribute);

/// Makes a function type from a letter for the result and one for each
/// parameter: v is void, i i32, l i64, f float, d double and p a pointer.
llvm::FunctionType *functionType(llvm::LLVMContext &context,
                                 llvm::StringRef signature);

/// An IRBuilder that can also emit SIMT operations.
class Builder : public llvm::IRBuilder<> {
public:
  explicit Builder(llvm::Instruction *before) : IRBuilder(before) {}
  explicit Builder(llvm::BasicBlock *atEnd) : IRBuilder(atEnd) {}

  /// Emits a call of the operation, and declares it if need be. An integer
  /// argument that is too narrow is zero-extended.
  llvm::CallInst *emit(Op op, llvm::ArrayRef<llvm::Value *> arguments = {});

  /// Adds an alloca to the function's entry block, wherever the insertion point
  /// is.
  llvm::AllocaInst *temporary(llvm::Type *type);

  /// Makes a constant pointer to a function or a table of this library.
  llvm::Constant *hostAddress(void *address);

  /// Makes a constant pointer to a copy of `value`, which must hold no pointer.
  template <typename T>
  llvm::Constant *hostConstant(const T &value) {
    static_assert(std::is_trivially_copyable_v<T> &&
                  alignof(T) <= alignof(void *));
    return hostAddress(keepHostConstant(
        {reinterpret_cast<const char *>(&value), sizeof value}));
  }

  /// These split a value, whose size is a multiple of 32 bits, into i32 words,
  /// and join them again.
  llvm::SmallVector<llvm::Value *> toWords(llvm::Value *value);
  llvm::Value *fromWords(llvm::ArrayRef<llvm::Value *> words, llvm::Type *type);

  /// Emits an Op::Collective on the words of `inputs`, with the attributes in
  /// `marks`, and returns the first `outputs` words. `argument` may be null.
  llvm::SmallVector<llvm::Value *>
  collective(llvm::Value *mask, CollectiveFunction function,
             llvm::Value *argument, llvm::ArrayRef<llvm::Value *> inputs,
             unsigned outputs, llvm::ArrayRef<const char *> marks = {});

  /// Emits a read of a simt::Id, such as ThreadId + 1 for the thread's y.
  llvm::Value *id(uint32_t which) { return emit(Op::Id, {getInt32(which)}); }
};

/// Replaces each result of Builder::hostAddress with a symbol, and adds those
/// to `symbols`. The module's code can then be cached, and linked in another
/// process.
void nameHostAddresses(llvm::Module &module, HostSymbols &symbols);

/// Returns the SIMT operation that `value` calls, if it is such a call.
std::optional<Op> operationOf(const llvm::Value &value);

/// Whether the instruction calls a host function that needs the thread's fiber.
/// The name of such a function begins with kFiberCallPrefix, or the call has
/// kNeedsFiber.
bool isFiberCall(const llvm::Instruction &instruction);

/// Replaces each call of `callee` by the value that `rewrite` emits before the
/// call, and then erases `callee`. `rewrite` may return null for a call with no
/// result. Throws an Error if `callee` has any other use.
void replaceCalls(
    llvm::Function &callee,
    llvm::function_ref<llvm::Value *(Builder &, llvm::CallInst &)> rewrite);

/// Names a function that uses `used`, in quotes, for a message. Returns "the
/// module" if no instruction uses it.
std::string firstUserOf(const llvm::Value &used);

} // namespace gantry::cpu::simt

#endif // GANTRY_CPU_COMPILER_SIMT_BUILDER_H
