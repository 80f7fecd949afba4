// Declares the SIMT operations, with what the optimiser may assume of each.

#include "cpu/compiler/simt/Builder.h"

#include "runtime/support/Error.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace gantry::cpu::simt {
namespace {

Type *typeOf(LLVMContext &context, char letter) {
  switch (letter) {
  case 'i':
    return Type::getInt32Ty(context);
  case 'l':
    return Type::getInt64Ty(context);
  case 'f':
    return Type::getFloatTy(context);
  case 'd':
    return Type::getDoubleTy(context);
  case 'p':
    return PointerType::getUnqual(context);
  default:
    return Type::getVoidTy(context);
  }
}

Function &declare(Module &module, Op op) {
  const OpInfo info = infoOf(op);
  if (Function *known = module.getFunction(info.name))
    return *known;
  Function &function =
      *Function::Create(functionType(module.getContext(), info.signature),
                        GlobalValue::ExternalLinkage, info.name, module);
  function.setDoesNotThrow();
  if (op == Op::Id || op == Op::Shared || op == Op::Thread) {
    // A thread's state does not change while it runs.
    function.setDoesNotAccessMemory();
    function.setWillReturn();
    function.addFnAttr(Attribute::Speculatable);
  } else if (op == Op::AssertFail || op == Op::Exit) {
    function.setDoesNotReturn();
  } else {
    // It gets no memory attribute, because other threads run during the call.
    function.setConvergent();
  }
  return function;
}

/// Returns the array through which all of a function's collectives pass their
/// words, so that it stays in the cache.
AllocaInst *collectiveWords(Builder &b) {
  constexpr const char *kind = "simt.words";
  for (Instruction &each : b.GetInsertBlock()->getParent()->getEntryBlock())
    if (isa<AllocaInst>(each) && each.hasMetadata(kind))
      return cast<AllocaInst>(&each);
  AllocaInst *words =
      b.temporary(ArrayType::get(b.getInt32Ty(), kMaxCollectiveWords));
  words->setMetadata(kind, MDNode::get(b.getContext(), {}));
  return words;
}

} // namespace

bool isMarked(const Value &value, const char *attribute) {
  const auto *call = dyn_cast<CallInst>(&value);
  return call && call->hasFnAttr(attribute);
}

void mark(CallInst &call, const char *attribute) {
  call.addFnAttr(Attribute::get(call.getContext(), attribute));
}

FunctionType *functionType(LLVMContext &context, StringRef signature) {
  SmallVector<Type *> parameters;
  for (const char letter : signature.drop_front())
    parameters.push_back(typeOf(context, letter));
  return FunctionType::get(typeOf(context, signature[0]), parameters, false);
}

CallInst *Builder::emit(Op op, ArrayRef<Value *> arguments) {
  Function &callee = declare(*GetInsertBlock()->getModule(), op);
  SmallVector<Value *> widened;
  for (auto [argument, parameter] : zip_equal(arguments, callee.args()))
    widened.push_back(CreateZExtOrBitCast(argument, parameter.getType()));
  return CreateCall(&callee, widened);
}

AllocaInst *Builder::temporary(Type *type) {
  BasicBlock &entry = GetInsertBlock()->getParent()->getEntryBlock();
  return IRBuilder<>(&entry, entry.begin()).CreateAlloca(type, 0U, nullptr);
}

/// The module lists its host addresses in metadata of this name.
static constexpr const char *kHostAddresses = "host.addresses";

Constant *Builder::hostAddress(void *address) {
  Constant *number = getInt64(reinterpret_cast<uintptr_t>(address));
  NamedMDNode *list =
      GetInsertBlock()->getModule()->getOrInsertNamedMetadata(kHostAddresses);
  if (MDNode *entry =
          MDNode::get(getContext(), ConstantAsMetadata::get(number));
      !is_contained(list->operands(), entry))
    list->addOperand(entry);
  return ConstantExpr::getIntToPtr(number, getPtrTy());
}

void nameHostAddresses(Module &module, HostSymbols &symbols) {
  NamedMDNode *list = module.getOrInsertNamedMetadata(kHostAddresses);
  LLVMContext &context = module.getContext();
  for (const auto [index, entry] : enumerate(list->operands())) {
    auto *number = mdconst::extract<ConstantInt>(entry->getOperand(0));
    const std::string name = "host." + std::to_string(index);
    symbols[name] = reinterpret_cast<void *>(number->getZExtValue());
    ConstantExpr::getIntToPtr(number, PointerType::getUnqual(context))
        ->replaceAllUsesWith(module.getOrInsertGlobal(
            name, ArrayType::get(Type::getInt8Ty(context), 0)));
  }
  list->eraseFromParent();
}

SmallVector<Value *> Builder::toWords(Value *value) {
  const unsigned count = value->getType()->getPrimitiveSizeInBits() / 32;
  SmallVector<Value *> words;
  if (count > 2) {
    value = CreateBitCast(value, FixedVectorType::get(getInt32Ty(), count));
    for (unsigned i = 0; i < count; ++i)
      words.push_back(CreateExtractElement(value, i));
    return words;
  }
  value = CreateBitCast(value, getIntNTy(32 * count));
  words.push_back(CreateTrunc(value, getInt32Ty()));
  if (count == 2)
    words.push_back(CreateTrunc(CreateLShr(value, 32), getInt32Ty()));
  return words;
}

Value *Builder::fromWords(ArrayRef<Value *> words, Type *type) {
  Value *whole = words[0];
  if (words.size() == 2) {
    whole = CreateOr(CreateZExt(words[0], getInt64Ty()),
                     CreateShl(CreateZExt(words[1], getInt64Ty()), 32));
  } else if (words.size() > 2) {
    whole = PoisonValue::get(FixedVectorType::get(getInt32Ty(), words.size()));
    for (const auto [index, word] : enumerate(words))
      whole = CreateInsertElement(whole, word, index);
  }
  return CreateBitCast(whole, type);
}

SmallVector<Value *>
Builder::collective(Value *mask, CollectiveFunction function, Value *argument,
                    ArrayRef<Value *> inputs, unsigned outputs,
                    ArrayRef<const char *> marks) {
  Value *array = collectiveWords(*this);
  const auto place = [&](unsigned index) {
    return CreateConstGEP1_32(getInt32Ty(), array, index);
  };
  unsigned count = 0;
  for (Value *input : inputs)
    for (Value *word : toWords(input))
      CreateStore(word, place(count++));
  CallInst *call =
      emit(Op::Collective,
           {mask, hostAddress(reinterpret_cast<void *>(function)),
            argument ? argument : ConstantPointerNull::get(getPtrTy()), array,
            getInt32(count), getInt32(outputs)});
  for (const char *attribute : marks)
    mark(*call, attribute);
  SmallVector<Value *> results;
  for (unsigned index = 0; index < outputs; ++index)
    results.push_back(CreateLoad(getInt32Ty(), place(index)));
  return results;
}

std::optional<Op> operationOf(const Value &value) {
  const auto *call = dyn_cast<CallInst>(&value);
  const Function *callee = call ? call->getCalledFunction() : nullptr;
  if (callee && callee->getName().starts_with("simt."))
    for (int op = 0; op <= static_cast<int>(Op::Thread); ++op)
      if (callee->getName() == simt::infoOf(static_cast<Op>(op)).name)
        return static_cast<Op>(op);
  return std::nullopt;
}

bool isFiberCall(const Instruction &instruction) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  const Function *callee = call ? call->getCalledFunction() : nullptr;
  return callee && (callee->getName().starts_with(kFiberCallPrefix) ||
                    call->hasFnAttr(kNeedsFiber));
}

void replaceCalls(Function &callee,
                  function_ref<Value *(Builder &, CallInst &)> rewrite) {
  for (Use &use : make_early_inc_range(callee.uses())) {
    auto *call = dyn_cast<CallInst>(use.getUser());
    if (!call || !call->isCallee(&use) ||
        call->getFunctionType() != callee.getFunctionType())
      fail(firstUserOf(callee), " uses ", callee.getName().str(),
           " other than in a plain call, which the CPU device cannot run");
    Builder builder(call);
    Value *result = rewrite(builder, *call);
    if (!call->getType()->isVoidTy())
      call->replaceAllUsesWith(result);
    call->eraseFromParent();
  }
  callee.eraseFromParent();
}

std::string firstUserOf(const Value &used) {
  for (const User *user : used.users())
    if (const auto *instruction = dyn_cast<Instruction>(user))
      return concat('\'', instruction->getFunction()->getName().str(), '\'');
  return "the module";
}

} // namespace gantry::cpu::simt
