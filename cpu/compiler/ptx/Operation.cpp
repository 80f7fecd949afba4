// Finds an instruction's emitter, and gives it modifiers and operands.

#include "cpu/compiler/ptx/Operation.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace gantry::cpu::ptx {
namespace {

const Row &rowFor(std::string_view name, std::string_view firstType) {
  using Index = StringMap<SmallVector<const Row *, 2>>;
  static const Index &index = *[] {
    auto *all = new Index;
    for (const Rows family :
         {addressInstructions(), bitInstructions(), comparisonInstructions(),
          controlInstructions(), conversionInstructions(), floatInstructions(),
          hopperInstructions(), integerInstructions(), matrixInstructions(),
          memoryInstructions(), tensorMapInstructions(), videoInstructions(),
          warpInstructions(), warpgroupInstructions()})
      for (const Row &row : family)
        (*all)[row.name].push_back(&row);
    return all;
  }();
  const auto found = index.find(name);
  if (found == index.end())
    failAsUnsupported("does not know the instruction ", quoted(name));
  for (const Row *row : found->second)
    if (!row->types ||
        is_contained(split(row->types, ' '), StringRef(firstType)))
      return *row;
  if (firstType.empty())
    fail("it has no type");
  failAsUnsupported("has no ", name, " for .", firstType);
}

unsigned bitsOf(const Value *value) {
  return value->getType()->getPrimitiveSizeInBits();
}

} // namespace

Type *llvmTypeOf(LLVMContext &context, DataType type) {
  if (type == kF32)
    return Type::getFloatTy(context);
  if (type == kF64)
    return Type::getDoubleTy(context);
  if (type == kF16)
    return Type::getHalfTy(context);
  if (type == DataType{DataType::Bfloat, 16})
    return Type::getBFloatTy(context);
  return Type::getIntNTy(context, type.totalBits());
}

Operation::Operation(Body &body, const ParsedInstruction &instruction)
    : body(body), b(body.b), name(instruction.name), instruction(instruction) {
  for (const std::string_view modifier : instruction.modifiers) {
    const DataType *found = findType(modifier);
    (found ? typeNames : modifiers).push_back(modifier);
    if (found)
      types.push_back(*found);
  }
}

void Operation::emit() {
  if (const unsigned limit = body.unit.limitingChip;
      limit != 0 && firstChipOf(instruction) > limit)
    fail("it needs sm_", firstChipOf(instruction), ", but the code is for sm_",
         limit);
  if (!body.unit.hasSpecificInstructions &&
      (name == "wgmma" || name == "setmaxnreg" || name == "tensormap") &&
      !is_contained(instruction.modifiers, "cp_fenceproxy"))
    fail("it needs sm_90a, but the code is for sm_", body.unit.limitingChip);
  refuseMissingFeature(instruction);
  const Row &row = rowFor(name, typeNames.empty() ? "" : typeNames[0]);
  typesUsed = row.types != nullptr;
  if (body.unit.form.isProfiled)
    probeBefore(*this, instruction);
  row.emit(*this);
  if (!modifiers.empty() || typesUsed < types.size())
    failAsUnsupported("does not know this form of ", name, ", with .",
                      modifiers.empty() ? typeNames[typesUsed] : modifiers[0]);
  if (operandsUsed < operandCount())
    fail("it has ", operandCount(), " operands, but takes ", operandsUsed);
  if (body.unit.form.isProfiled)
    probeAfter(*this, instruction);
}

std::string_view Operation::take(function_ref<bool(std::string_view)> test) {
  auto *found = find_if(modifiers, test);
  if (found == modifiers.end())
    return {};
  const std::string_view taken = *found;
  modifiers.erase(found);
  return taken;
}

std::string_view Operation::oneOf(ArrayRef<std::string_view> choices) {
  return take(
      [&](std::string_view each) { return is_contained(choices, each); });
}

bool Operation::has(std::string_view modifier) {
  return !oneOf(modifier).empty();
}

std::string_view Operation::requireOneOf(ArrayRef<std::string_view> choices) {
  const std::string_view found = oneOf(choices);
  if (found.empty())
    fail("it needs .", gantry::join(choices, " or ."));
  return found;
}

Space Operation::space() {
  return findSpace(
      take([](std::string_view each) { return findSpace(each) > Space::Reg; }));
}

DataType Operation::type(size_t index) {
  if (index >= types.size())
    fail("it has too few types");
  typesUsed = std::max(typesUsed, index + 1);
  return types[index];
}

const Operand &Operation::operand(size_t index) {
  if (index >= operandCount())
    fail("it has too few operands");
  operandsUsed = std::max(operandsUsed, index + 1);
  const Operand &written = instruction.operands[index];
  const Symbol *symbol = written.kind == Operand::Name && body.hasVectors()
                             ? body.find(written.name)
                             : nullptr;
  return symbol && symbol->elements ? *symbol->elements : written;
}

ArrayRef<Operand> Operation::elements(size_t index, size_t count) {
  const Operand &whole = operand(index);
  const ArrayRef<Operand> parts =
      whole.kind == Operand::Vector ? ArrayRef(whole.parts) : ArrayRef(whole);
  if (parts.size() != count)
    fail("operand ", index + 1, " has ", parts.size(), " elements, but needs ",
         count);
  return parts;
}

Value *Operation::readName(const Operand &source) {
  const Symbol *symbol = body.find(source.name);
  if (!symbol) {
    if (Value *special = readSpecialRegister(*this, source.name))
      return special;
    if (source.name == "%reserved_smem_offset_1")
      return body.toAddress(reservedSharedMemory(body.unit));
    for (const char *family : {"%aggr_smem_size", "%current_graph_exec",
                               "%envreg", "%pm", "%reserved_smem_offset_"})
      if (source.name.starts_with(family))
        failAsUnsupported("has no special register ", source.name);
    fail(quoted(source.name), " is neither defined nor a special register");
  }
  if (symbol->kind == Symbol::Register)
    return b.CreateLoad(cast<AllocaInst>(symbol->value)->getAllocatedType(),
                        symbol->value);
  if (symbol->kind > Symbol::Callee || !symbol->value)
    fail("the module defines no variable or function ", quoted(source.name));
  return body.toAddress(symbol->value);
}

Value *Operation::read(const Operand &source, DataType as) {
  const unsigned width = as.totalBits();
  if (source.isLiteral())
    return b.CreateBitCast(
        b.getInt(APInt(64, source.bitsAs(as)).sextOrTrunc(width)),
        llvmType(as));
  if (source.kind != Operand::Name)
    fail("expected a register or a number, but found a list");
  if (source.isMinus)
    fail("it cannot negate ", quoted(source.name));
  Value *value = readName(source);
  if (bitsOf(value) < width || (bitsOf(value) == 1) != (width == 1) ||
      (source.isNegated && width != 1))
    fail(quoted(source.name), " has ", bitsOf(value), " bits, but ", width,
         " are needed");
  if (bitsOf(value) > width || source.value != 0)
    value = b.CreateTrunc(b.CreateBitCast(value, b.getIntNTy(bitsOf(value))),
                          b.getIntNTy(width));
  if (source.value != 0)
    value = b.CreateAdd(value,
                        b.getInt(APInt(64, source.value).sextOrTrunc(width)));
  return b.CreateBitCast(source.isNegated ? b.CreateNot(value) : value,
                         llvmType(as));
}

Value *Operation::pointer(const Operand &source, Space in) {
  const unsigned addressSpace = addressSpaceOf(in);
  if (source.kind != Operand::Name)
    return body.toPointer(read(source, kB64), addressSpace);
  const Symbol *symbol = body.find(source.name);
  Value *base = nullptr;
  if (symbol && symbol->kind == Symbol::Memory) {
    base = b.CreateAddrSpaceCast(symbol->value, b.getPtrTy(addressSpace));
  } else {
    Value *bits = readName(source);
    const bool isShort = bits->getType()->isIntegerTy(32) &&
                         in != Space::Generic && in != Space::Global;
    if (!isShort && !bits->getType()->isIntegerTy(64))
      fail("an address needs 64 bits, or 32 outside global memory");
    base = isShort && in != Space::Shared ? body.toNearPointer(bits, in)
                                          : body.toPointer(bits, addressSpace);
  }
  return source.value ? b.CreatePtrAdd(base, b.getInt64(source.value)) : base;
}

Value *Operation::address(const Operand &source, Space in) {
  if (source.kind != Operand::Address || source.parts.size() != 1)
    fail("expected an address in brackets");
  return lastAddress = pointer(source.parts[0], in);
}

void Operation::write(const Operand &target, Value *value, bool isSigned) {
  if (target.kind != Operand::Name || target.isNegated || target.value != 0)
    fail("the destination is not a register");
  if (target.name == "_")
    return;
  auto *slot = cast<AllocaInst>(body.get(target.name, Symbol::Register).value);
  const unsigned width = slot->getAllocatedType()->getPrimitiveSizeInBits();
  if (bitsOf(value) > width || (bitsOf(value) == 1) != (width == 1))
    fail(quoted(target.name), " has ", width, " bits, but the result has ",
         bitsOf(value));
  if (bitsOf(value) < width)
    value = b.CreateIntCast(b.CreateBitCast(value, b.getIntNTy(bitsOf(value))),
                            b.getIntNTy(width), isSigned);
  b.CreateStore(b.CreateBitCast(value, slot->getAllocatedType()), slot);
}

void Operation::writePair(Value *first, Value *second) {
  const Operand &target = operand(0);
  if (target.kind != Operand::Pair)
    return write(target, first);
  write(target.parts[0], first);
  write(target.parts[1], second);
}

SmallVector<Value *> Operation::unpack(Value *whole, Type *part) {
  const unsigned total = bitsOf(whole), each = part->getPrimitiveSizeInBits();
  if (total == each)
    return {b.CreateBitCast(whole, part)};
  whole = b.CreateBitCast(whole, b.getIntNTy(total));
  SmallVector<Value *> parts;
  for (unsigned shift = 0; shift < total; shift += each)
    parts.push_back(b.CreateBitCast(
        b.CreateTrunc(b.CreateLShr(whole, shift), b.getIntNTy(each)), part));
  return parts;
}

Value *Operation::pack(Values parts) {
  if (parts.size() == 1)
    return parts[0];
  const unsigned each = bitsOf(parts[0]);
  Type *type = b.getIntNTy(each * parts.size());
  Value *whole = Constant::getNullValue(type);
  for (const auto &[index, part] : enumerate(parts))
    whole = b.CreateOr(
        b.CreateShl(
            b.CreateZExt(b.CreateBitCast(part, b.getIntNTy(each)), type),
            index * each),
        whole);
  return whole;
}

void Operation::compute(size_t arity, function_ref<Value *(Values)> work) {
  SmallVector<SmallVector<Value *>, 2> lanes(type().lanes);
  for (size_t index = 1; index <= arity; ++index)
    for (auto [sources, part] :
         zip_equal(lanes, unpack(read(index), llvmType(type().lane()))))
      sources.push_back(part);
  write(pack(to_vector(map_range(lanes, work))));
}

Value *Operation::call(FiberCall callee, Values arguments) {
  const simt::OpInfo info = infoOf(callee);
  FunctionType *type = simt::functionType(b.getContext(), info.signature);
  SmallVector<Value *> passed;
  for (auto [argument, wanted] : zip_equal(arguments, type->params()))
    passed.push_back(wanted->isPointerTy()
                         ? b.CreateAddrSpaceCast(argument, wanted)
                         : b.CreateZExt(argument, wanted));
  CallInst *made = b.CreateCall(
      body.unit.form.module.getOrInsertFunction(info.name, type), passed);
  made->setDoesNotThrow();
  if (callee == FiberCall::LaunchValue || callee == FiberCall::RankOf) {
    made->setDoesNotAccessMemory();
    made->addFnAttr(Attribute::WillReturn);
  } else {
    made->setConvergent();
  }
  if (is_contained({FiberCall::ArriveInCluster, FiberCall::WaitForCluster,
                    FiberCall::WaitForWarpgroup, FiberCall::Wait},
                   callee))
    simt::mark(*made, simt::kWaitsAsWarp);
  if (callee == FiberCall::Wait)
    simt::mark(*made, simt::kOnlyObserves);
  if (callee == FiberCall::CopyToGlobal || callee == FiberCall::StoreTensor)
    simt::mark(*made, simt::kReadsShared);
  return made;
}

void Operation::note(check::Note what, Value *operand) {
  if (!isChecked())
    return;
  if (operand && operand->getType()->isPointerTy())
    operand = b.CreatePtrToInt(operand, b.getInt64Ty());
  call(FiberCall::Note, {b.getInt32(static_cast<uint32_t>(what)),
                         operand ? operand : b.getInt64(0)});
}

Value *Operation::callHost(const char *symbol, void *function, Type *result,
                           Values arguments) {
  const auto parameters =
      to_vector(map_range(arguments, std::mem_fn(&Value::getType)));
  body.unit.form.symbols[symbol] = function;
  CallInst *call =
      b.CreateCall(body.unit.form.module.getOrInsertFunction(
                       symbol, FunctionType::get(result, parameters, false)),
                   arguments);
  call->setDoesNotThrow();
  call->addFnAttr(Attribute::WillReturn);
  if (!arguments.empty())
    call->setDoesNotAccessMemory();
  return call;
}

} // namespace gantry::cpu::ptx
