// Puts a check before each access, and sets module globals apart.

#include "cpu/compiler/instrument/Instrument.h"

#include "cpu/compiler/instrument/PrivateArrays.h"
#include "cpu/exec/check/CheckedRun.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/Loads.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace gantry::cpu::check {
namespace {

using simt::Builder;

constexpr const char *kGlobalsTable = "gantry.checked.globals";
/// No GPU has an access that needs more.
constexpr uint64_t kMostAlignment = 16;

bool isUnused(const Value &value) {
  return all_of(value.users(), [](const User *user) {
    return isa<CastInst, FreezeInst>(user) && isUnused(*user);
  });
}

/// Whether the program may not have asked for the load. A compiler widens three
/// elements to a vector of four, and turns a load's condition into a select's.
bool maybeSpeculated(const LoadInst &load) {
  if (isUnused(load))
    return true;
  if (!isa<Constant>(load.getPointerOperand()))
    return false;
  for (const Instruction *value = &load; value->hasOneUse();) {
    const llvm::Use &use = *value->use_begin();
    value = cast<Instruction>(use.getUser());
    if (isa<SelectInst>(value) && use.getOperandNo() != 0)
      return true;
    if (isa<PHINode>(value) || value->mayHaveSideEffects())
      break;
  }
  return false;
}

/// Whether the load is the first guess of a compare-and-swap loop, which is how
/// compilers make the atomics that a GPU lacks.
bool seedsExchange(LoadInst &load) {
  constexpr size_t mostSteps = 16;
  SetVector<Value *> guesses;
  guesses.insert(&load);
  for (size_t i = 0; i < guesses.size() && i < mostSteps; ++i) {
    for (User *user : guesses[i]->users()) {
      auto *exchange = dyn_cast<AtomicCmpXchgInst>(user);
      if (exchange && exchange->getCompareOperand() == guesses[i])
        return true;
      if (isa<PHINode, CastInst, FreezeInst>(user) ||
          match(user, m_BitwiseLogic(m_Value(), m_Value())))
        guesses.insert(user);
    }
  }
  return false;
}

/// An atomic of one or two bytes is made of one on the word around them, of
/// which only the first byte need be in the buffer.
bool isRoundedToWord(Value *address, unsigned depth = 8) {
  const APInt *mask = nullptr;
  if (match(address, m_And(m_Value(), m_APInt(mask))) ||
      match(address, m_Intrinsic<Intrinsic::ptrmask>(m_Value(), m_APInt(mask))))
    return -*mask == 4;
  // From PTX, the address is an integer on its way to becoming a pointer.
  const bool keepsRounding = isa<CastInst>(address) ||
                             match(address, m_PtrAdd(m_Value(), m_Value())) ||
                             match(address, m_Sub(m_Value(), m_Value()));
  return keepsRounding && depth != 0 &&
         any_of(cast<User>(address)->operands(),
                [&](Value *part) { return isRoundedToWord(part, depth - 1); });
}

class AccessChecks {
public:
  AccessChecks(Emitter &emitter, const PrivateArrays &privateArrays)
      : emitter(emitter), privateArrays(privateArrays),
        layout(emitter.function.getDataLayout()) {}

  void add(Instruction &instruction) {
    if (instruction.hasMetadata(LLVMContext::MD_nosanitize))
      return;
    if (const std::optional<Access> access = accessOf(instruction))
      addPlain(instruction, *access);
    else if (auto *intrinsic = dyn_cast<MemIntrinsic>(&instruction))
      addBulk(*intrinsic);
    else if (auto *call = dyn_cast<CallInst>(&instruction))
      addResults(*call);
    else if (isa<FenceInst>(instruction))
      followMemoryOrder(emitter, instruction, emitter.addSite(instruction));
  }

  MapVector<LoadInst *, Value *> verdicts;

private:
  void addPlain(Instruction &instruction, Access access) {
    const bool isStore = isa<StoreInst>(instruction);
    Value *pointer = instruction.getOperand(isStore ? 1 : 0);
    auto *load = dyn_cast<LoadInst>(&instruction);
    Type *type = load ? load->getType()
                      : instruction.getOperand(isStore ? 0 : 1)->getType();
    const uint64_t bytes = layout.getTypeStoreSize(type);
    const uint64_t promised =
        load || isStore ? getLoadStoreAlignment(&instruction).value() : bytes;
    if (access == Access::Read && seedsExchange(*load))
      access = Access::AtomicRead;
    const bool isWidened =
        isAtomic(access) && bytes == 4 && isRoundedToWord(pointer);
    Value *verdict =
        check(instruction, access, pointer,
              ConstantInt::get(Type::getInt64Ty(type->getContext()),
                               isWidened ? 1 : bytes),
              std::min(promised, kMostAlignment));
    if (verdict && load)
      verdicts[load] = verdict;
  }

  void addBulk(MemIntrinsic &intrinsic) {
    Builder b(&intrinsic);
    Value *bytes = b.CreateZExtOrTrunc(intrinsic.getLength(), b.getInt64Ty());
    auto *copy = dyn_cast<MemTransferInst>(&intrinsic);
    const Align alignment = std::min(
        {intrinsic.getDestAlign().valueOrOne(),
         copy ? copy->getSourceAlign().valueOrOne() : Align(kMostAlignment),
         Align(kMostAlignment)});
    if (!copy) {
      check(intrinsic, Access::Write, intrinsic.getRawDest(), bytes,
            alignment.value());
      return;
    }
    checkIfPrivate(*copy, Access::Read, copy->getRawSource(), bytes);
    checkIfPrivate(*copy, Access::Write, copy->getRawDest(), bytes);
    b.SetInsertPoint(copy);
    const auto shadowOf = [&](Value *pointer) {
      Value *shadow = privateArrays.shadowOf(b, pointer);
      return shadow ? shadow : ConstantPointerNull::get(b.getPtrTy());
    };
    emitter.emit(
        b, Call::Copy,
        {copy->getRawDest(), copy->getRawSource(), bytes,
         b.getInt32(emitter.addSite(*copy)), b.getInt32(alignment.value() - 1),
         shadowOf(copy->getRawDest()), shadowOf(copy->getRawSource())});
    b.SetInsertPoint(copy->getNextNode());
    emitter.emit(b, Call::AfterWrite, {b.getInt32(0)});
  }

  /// Host functions, such as sincos, say where they leave results.
  void addResults(CallInst &call) {
    const Function *callee = call.getCalledFunction();
    if (!callee || !callee->isDeclaration())
      return;
    for (const Argument &parameter : callee->args())
      if (parameter.hasAttribute(Attribute::WriteOnly) &&
          parameter.getDereferenceableBytes() != 0)
        check(call, Access::Write, call.getArgOperand(parameter.getArgNo()),
              Builder(&call).getInt64(parameter.getDereferenceableBytes()), 1);
  }

  /// Returns the verdict, which private memory may lack.
  Value *check(Instruction &instruction, Access access, Value *pointer,
               Value *bytes, uint64_t alignment) {
    if (checkIfPrivate(instruction, access, pointer, bytes))
      return shadowPrivate(instruction, pointer, bytes);
    const bool isSpeculative =
        access == Access::Read && maybeSpeculated(cast<LoadInst>(instruction));
    Builder b(&instruction);
    // In NVVM's bitcode, __ldg is an invariant load.
    const bool isReadOnly =
        instruction.hasMetadata(simt::kIsReadOnly) ||
        (instruction.hasMetadata(LLVMContext::MD_invariant_load) &&
         !emitter.isLockstep);
    const uint32_t site = emitter.addSite(
        instruction, isReadOnly ? Site::ReadOnlyLoad : Site::Plain);
    Value *verdict = emitter.emit(
        b, isSpeculative ? Call::SpeculativeRead : static_cast<Call>(access),
        {pointer, bytes, b.getInt32(site), b.getInt32(alignment - 1)});
    if (isAtomic(access))
      followMemoryOrder(emitter, instruction, site, access);
    if (access == Access::Write) {
      b.SetInsertPoint(insertColdBlock(b.CreateIsNotNull(verdict),
                                       instruction.getNextNode(), true));
      auto *store = dyn_cast<StoreInst>(&instruction);
      emitter.emit(
          b, Call::AfterWrite,
          {b.getInt32(store ? lanesWithSameSum(store->getValueOperand()) : 0)});
    }
    return verdict;
  }

  Value *shadowPrivate(Instruction &instruction, Value *pointer, Value *bytes) {
    if (auto *load = dyn_cast<LoadInst>(&instruction))
      return privateArrays.checkLoad(emitter, *load);
    Builder b(&instruction);
    if (Value *shadow = privateArrays.shadowOf(b, pointer))
      b.CreateMemSet(shadow, b.getInt8(0), bytes, Align());
    return nullptr;
  }

  /// If the pointer is known to be into a private array, checks its bounds.
  bool checkIfPrivate(Instruction &instruction, Access access, Value *pointer,
                      Value *bytes) {
    AllocaInst *array = privateArrayOf(pointer);
    if (!array || !array->isStaticAlloca())
      return array != nullptr;
    const std::optional<TypeSize> size = array->getAllocationSize(layout);
    const auto *known = dyn_cast<ConstantInt>(bytes);
    if (!size || (known && isDereferenceableAndAlignedPointer(
                               pointer, Align(), known->getValue(), layout)))
      return true;
    Builder b(&instruction);
    Value *offset = offsetInArray(b, pointer);
    Value *arrayBytes = b.getInt64(*size);
    Value *isOutside =
        b.CreateOr(b.CreateICmpUGT(bytes, arrayBytes),
                   b.CreateICmpUGT(offset, b.CreateSub(arrayBytes, bytes)));
    b.SetInsertPoint(insertColdBlock(
        b.CreateAnd(isOutside, b.CreateIsNotNull(bytes)), &instruction, false));
    emitter.emit(b, Call::Overrun,
                 {pointer, bytes, b.getInt32(emitter.addSite(instruction)),
                  b.getInt32(static_cast<uint32_t>(access)), array,
                  arrayBytes});
    return true;
  }

  Emitter &emitter;
  const PrivateArrays &privateArrays;
  const DataLayout &layout;
};

void instrument(Function &function, ModuleInfo &moduleInfo, bool isLockstep) {
  simplify(function);
  SmallVector<Instruction *> original(
      make_pointer_range(instructions(function)));
  const PrivateArrays privateArrays(function, moduleInfo);
  Emitter emitter(function, moduleInfo, isLockstep);
  followAccumulators(emitter);
  markWaits(emitter);
  AccessChecks checks(emitter, privateArrays);
  for (Instruction *instruction : original)
    checks.add(*instruction);
  propagateShadow(emitter, privateArrays, checks.verdicts);
}

/// Gives each a gap, and lists their addresses in a global.
void addGlobalRedzones(Module &module, ModuleInfo &moduleInfo) {
  LLVMContext &context = module.getContext();
  PointerType *generic = PointerType::getUnqual(context);
  Constant *redzone = Constant::getNullValue(
      ArrayType::get(Type::getInt8Ty(context), kGlobalRedzoneBytes));
  SmallVector<Constant *> addresses;
  for (GlobalVariable &global : module.globals()) {
    if (global.getAddressSpace() == simt::kSharedAddressSpace) {
      moduleInfo.hasSharedMemory = true;
      continue;
    }
    if (global.isDeclaration() || global.hasAppendingLinkage())
      continue;
    const DataLayout &layout = module.getDataLayout();
    moduleInfo.globals.push_back(
        {global.getName().str(), layout.getTypeAllocSize(global.getValueType()),
         global.isConstant() && !global.isExternallyInitialized()});
    global.setAlignment(layout.getPreferredAlign(&global));
    global.setUnnamedAddr(GlobalValue::UnnamedAddr::None);
    global.replaceInitializer(ConstantStruct::getAnon(
        {global.getInitializer(), redzone}, /*Packed=*/true));
    addresses.push_back(
        ConstantExpr::getPointerBitCastOrAddrSpaceCast(&global, generic));
  }
  addresses.push_back(ConstantPointerNull::get(generic));
  Constant *table =
      ConstantArray::get(ArrayType::get(generic, addresses.size()), addresses);
  new GlobalVariable(module, table->getType(), /*isConstant=*/true,
                     GlobalValue::ExternalLinkage, table, kGlobalsTable);
}

} // namespace

void instrument(simt::Form &form, Program &program) {
  program.moduleInfo = std::make_shared<ModuleInfo>();
  addGlobalRedzones(form.module, *program.moduleInfo);
  for (Function &function : form.module)
    if (!function.isDeclaration())
      dropInferredAttributes(function);
  for (Function &function : form.module)
    if (!function.isDeclaration())
      instrument(function, *program.moduleInfo, form.isLockstep);
  simt::HostSymbols symbols = checkCalls();
  symbols.merge(form.symbols);
  form.symbols = std::move(symbols);
}

size_t relocateSharedBuffer(ModuleInfo &moduleInfo, std::string_view name,
                            size_t offset, size_t bytes) {
  moduleInfo.sharedBuffers.push_back({demangle(name), offset, bytes});
  return moduleInfo.sharedBuffers.size() * kWindowBytes + offset;
}

void finishInstrumentation(Program &program) {
  const auto table = program.globals.extract(kGlobalsTable);
  registerGlobals(*program.moduleInfo,
                  static_cast<char *const *>(table.mapped().address));
  for (const ModuleInfo::Global &global : program.moduleInfo->globals)
    if (const auto found = program.globals.find(global.name);
        found != program.globals.end())
      found->second.bytes = global.bytes;
}

} // namespace gantry::cpu::check
