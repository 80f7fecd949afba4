// Translates branches, calls, and the instructions that end or pause a thread.

#include "cpu/compiler/ptx/Operation.h"

using namespace llvm;

namespace gantry::cpu::ptx {
namespace {

using simt::Builder;

BasicBlock *targetOf(Operation &op, std::string_view label) {
  return cast<BasicBlock>(op.body.get(label, Symbol::Target).value);
}

void branch(Operation &op) {
  op.has("uni");
  op.b.CreateBr(targetOf(op, op.operand(0).name));
  op.body.startBlock();
}

void branchByIndex(Operation &op) {
  Builder &b = op.b;
  op.requireOneOf({"idx"});
  op.has("uni");
  const auto &labels =
      op.body.get(op.operand(1).name, Symbol::Table).table->table;
  // An index past the end is undefined.
  SwitchInst *choice =
      b.CreateSwitch(op.read(0, kB32), targetOf(op, labels.back()));
  for (const auto &[index, label] : enumerate(drop_end(labels)))
    choice->addCase(b.getInt32(index), targetOf(op, label));
  op.body.startBlock();
}

void leave(Operation &op) {
  op.has("uni");
  const Routine *routine = op.body.routine;
  if (op.name == "exit" && !(routine && routine->isKernel))
    return static_cast<void>(op.b.emit(simt::Op::Exit));
  op.body.emitReturn();
  op.body.startBlock();
}

class Call {
public:
  explicit Call(Operation &op) : op(op), b(op.b) {}

  void emit() {
    op.has("uni");
    const ArrayRef<Operand> results = takeList();
    const Operand &callee = op.operand(next++);
    const ArrayRef<Operand> arguments = takeList();
    const Signature &signature = resolve(callee);
    if (results.size() != signature.results.size() ||
        arguments.size() != signature.parameters.size())
      fail("the numbers of arguments and results differ from the function's");

    SmallVector<Value *> passed;
    SmallVector<size_t> scalars;
    for (const auto [index, result] : enumerate(signature.results))
      if (result.isArray)
        passed.push_back(memoryOf(results[index], result));
      else
        scalars.push_back(index);
    for (auto [argument, parameter] :
         zip_equal(arguments, signature.parameters))
      passed.push_back(parameter.isArray ? memoryOf(argument, parameter)
                                         : readScalar(argument, parameter));
    Value *whole = invoke(passed, functionTypeOf(b.getContext(), signature));
    for (const auto [field, index] : enumerate(scalars)) {
      Value *value =
          scalars.size() > 1 ? b.CreateExtractValue(whole, field) : whole;
      if (isInMemory(results[index]))
        b.CreateAlignedStore(
            value, memoryOf(results[index], signature.results[index]), Align());
      else
        op.write(results[index], value);
    }
  }

private:
  ArrayRef<Operand> takeList() {
    if (next < op.operandCount() && op.operand(next).kind == Operand::List)
      return op.operand(next++).parts;
    return {};
  }

  /// Sets the target.
  const Signature &resolve(const Operand &callee) {
    std::string_view name = callee.name;
    if (next < op.operandCount()) {
      target = op.body.toPointer(op.read(callee, kB64), 0);
      name = op.operand(next).name;
      const Symbol *kinds = op.body.find(name);
      if (!kinds || kinds->kind != Symbol::Table)
        return *op.body.get(name, Symbol::CallPrototype).signature;
      name = kinds->table->table[0];
    }
    const Symbol &symbol = op.body.get(name, Symbol::Callee);
    if (!symbol.signature)
      fail("a kernel cannot be called");
    if (!target)
      target = symbol.value;
    if (!target)
      fail('\'', op.body.function.getName(), "' calls ", name,
           ", which the module does not define",
           name.starts_with("__nv_")
               ? ". To link libdevice, lower with CUDA_ROOT set to the toolkit"
               : "");
    return *symbol.signature;
  }

  bool isInMemory(const Operand &operand) {
    const Symbol *symbol = op.body.find(operand.name);
    return symbol && symbol->space == Space::Param;
  }

  Value *memoryOf(const Operand &operand, const Variable &parameter) {
    const Symbol &symbol = op.body.get(operand.name, Symbol::Memory);
    if (symbol.space != Space::Param || symbol.bytes < parameter.bytes)
      fail(quoted(operand.name), " is not a .param of ", parameter.bytes,
           " bytes");
    return symbol.value;
  }

  Value *readScalar(const Operand &operand, const Variable &parameter) {
    Type *type = b.getIntNTy(parameter.type.totalBits());
    if (isInMemory(operand))
      return b.CreateAlignedLoad(type, memoryOf(operand, parameter), Align());
    return b.CreateBitCast(op.read(operand, parameter.type), type);
  }

  /// A system call has pointers where its declaration has 64-bit integers.
  Value *invoke(SmallVector<Value *> &passed, FunctionType *declared) {
    const auto *known = dyn_cast<Function>(target);
    FunctionType *actual = known ? known->getFunctionType() : declared;
    const auto agree = [](Type *inPtx, Type *real) {
      return inPtx == real || (inPtx->isIntegerTy(64) && real->isPointerTy());
    };
    if (!std::ranges::equal(declared->subtypes(), actual->subtypes(), agree))
      fail("the driver's function of this name has another type");
    for (auto [value, type] : zip_equal(passed, actual->params()))
      if (value->getType() != type)
        value = op.body.toPointer(value, 0);
    CallInst *result = b.CreateCall(actual, target, passed);
    result->setConvergent();
    return result->getType()->isPointerTy() ? op.body.toAddress(result)
                                            : result;
  }

  Operation &op;
  Builder &b;
  size_t next = 0;
  Value *target = nullptr;
};

void trap(Operation &op) { op.b.CreateIntrinsic(Intrinsic::trap, {}); }

constexpr Row kControlRows[] = {
    {"bra", nullptr, branch},
    {"brkpt", nullptr, trap},
    {"brx", nullptr, branchByIndex},
    {"call", nullptr, [](Operation &op) { Call(op).emit(); }},
    {"exit", nullptr, leave},
    // Here a grid starts only when those before it in its stream have ended.
    {"griddepcontrol", nullptr,
     [](Operation &op) { op.requireOneOf({"launch_dependents", "wait"}); }},
    {"nanosleep", "u32",
     [](Operation &op) {
       op.read(0);
       op.b.emit(simt::Op::Spin);
     }},
    {"ret", nullptr, leave},
    {"trap", nullptr, trap}};

} // namespace

Rows controlInstructions() { return kControlRows; }

} // namespace gantry::cpu::ptx
