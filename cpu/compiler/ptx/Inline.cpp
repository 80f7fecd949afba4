// Expands the PTX that stands inside an LLVM module, either as inline assembly
// or as an intrinsic that has a spelling.

#include "cpu/compiler/ptx/Body.h"

#include "llvm/IR/InlineAsm.h"

#include <deque>

using namespace llvm;

namespace gantry::cpu::ptx {
namespace {

/// One operand of the PTX text: $0, $1 and so on.
struct Slot {
  /// The width of its register, or zero for a constant that is pasted into the
  /// text.
  unsigned bits;
  Value *input = nullptr;
};

unsigned bitsOf(Type *type) {
  return type->isPointerTy() ? 64 : type->getPrimitiveSizeInBits();
}

SmallVector<Type *> resultTypes(const CallInst &call) {
  if (auto *several = dyn_cast<StructType>(call.getType()))
    return SmallVector<Type *>(several->elements());
  return SmallVector<Type *>(!call.getType()->isVoidTy(), call.getType());
}

unsigned registerBits(const InlineAsm::ConstraintInfo &constraint) {
  constexpr std::pair<StringLiteral, unsigned> classes[] = {
      {"b", 1},  {"c", 16}, {"h", 16}, {"r", 32},  {"f", 32}, {"l", 64},
      {"N", 64}, {"d", 64}, {"i", 0},  {"q", 128}, {"n", 0}};
  const std::string code = join(constraint.Codes, "");
  for (const auto &[letter, bits] : classes)
    if (code == letter && !constraint.isIndirect)
      return bits;
  fail("it has the constraint ", quoted(code));
}

SmallVector<Slot> slotsOf(CallInst &call) {
  SmallVector<Slot> slots;
  if (!call.isInlineAsm()) {
    for (Type *type : resultTypes(call))
      slots.push_back({bitsOf(type)});
    for (Value *argument : call.args())
      slots.push_back({bitsOf(argument->getType()), argument});
    return slots;
  }
  const Use *argument = call.arg_begin();
  for (const InlineAsm::ConstraintInfo &constraint :
       cast<InlineAsm>(call.getCalledOperand())->ParseConstraints()) {
    size_t tied = 0;
    if (constraint.Type == InlineAsm::isOutput) {
      slots.push_back({registerBits(constraint)});
    } else if (constraint.Type != InlineAsm::isInput) {
      continue;
    } else if (constraint.Codes.size() == 1 &&
               !StringRef(constraint.Codes[0]).getAsInteger(10, tied)) {
      slots[tied].input = *argument++;
      slots.push_back(Slot(slots[tied]));
    } else {
      slots.push_back({registerBits(constraint), *argument++});
    }
  }
  return slots;
}

class Expander {
public:
  Expander(TranslationUnit &unit, Function &function)
      : body(unit, function), b(body.b) {}

  void expand(CallInst &call, StringRef text) {
    const SmallVector<Slot> slots = slotsOf(call);
    b.SetInsertPoint(&call);
    SmallVector<AllocaInst *> registers;
    for (const auto &[index, slot] : enumerate(slots))
      registers.push_back(bind(index, slot));
    texts.push_back(substitute(text, slots));
    body.emitInline(parsed.emplace_back(parseStatements(texts.back())), call);

    Value *all = PoisonValue::get(call.getType());
    for (const auto &[index, type] : enumerate(resultTypes(call))) {
      Value *result = readResult(registers[index], type);
      all = type == call.getType() ? result
                                   : b.CreateInsertValue(all, result, index);
    }
    call.replaceAllUsesWith(all);
    call.eraseFromParent();
  }

  void finish() { body.finish(); }

private:
  static void requireScalar(Type *type) {
    if (bitsOf(type) == 0 || bitsOf(type) > 128)
      fail("an operand does not fit in a register");
  }

  AllocaInst *bind(size_t index, const Slot &slot) {
    if (slot.bits == 0)
      return nullptr;
    Type *type = b.getIntNTy(slot.bits);
    AllocaInst *place = body.declareRegister(concat('$', index), type);
    if (Value *input = slot.input) {
      requireScalar(input->getType());
      input = b.CreateBitOrPointerCast(input,
                                       b.getIntNTy(bitsOf(input->getType())));
      b.CreateStore(b.CreateZExtOrTrunc(input, type), place);
    }
    return place;
  }

  Value *readResult(AllocaInst *place, Type *type) {
    requireScalar(type);
    if (!place)
      fail("a result is not in a register");
    Value *bits = b.CreateLoad(place->getAllocatedType(), place);
    if (type->isPointerTy())
      return body.toPointer(bits, type->getPointerAddressSpace());
    return b.CreateBitCast(b.CreateZExtOrTrunc(bits, b.getIntNTy(bitsOf(type))),
                           type);
  }

  /// What stands for `$name` or `${name}`.
  std::string replacementFor(StringRef name, ArrayRef<Slot> slots) const {
    if (name == ":uid")
      return concat(texts.size());
    size_t index = 0;
    if (name.split(':').first.getAsInteger(10, index) || index >= slots.size())
      fail("it has no operand ", quoted(name));
    if (slots[index].bits != 0)
      return concat('$', index);
    const auto *number = dyn_cast_or_null<ConstantInt>(slots[index].input);
    if (!number || number->getBitWidth() > 64)
      fail("operand ", index, " is not a constant");
    return number->getBitWidth() == 1 ? concat(number->getZExtValue())
                                      : concat(number->getSExtValue());
  }

  std::string substitute(StringRef text, ArrayRef<Slot> slots) const {
    std::string result;
    while (!text.empty()) {
      StringRef name;
      if (text.consume_front("${")) {
        std::tie(name, text) = text.split('}');
      } else if (!text.starts_with("$$") && text.consume_front("$")) {
        name = text.take_while([](char c) { return c >= '0' && c <= '9'; });
        text = text.drop_front(name.size());
      } else {
        result += text.front();
        text = text.drop_front(text.starts_with("$$") ? 2 : 1);
        continue;
      }
      result += replacementFor(name, slots);
    }
    return result;
  }

  Body body;
  simt::Builder &b;
  /// These are kept to the end of the function, because registers that one
  /// piece of inline PTX declares stay in scope for the next.
  std::deque<std::string> texts;
  std::deque<Statements> parsed;
};

void expandIn(TranslationUnit &unit, Function &function,
              const Spelling &spelling) {
  std::vector<std::pair<CallInst *, std::string>> calls;
  for (Instruction &instruction : instructions(function)) {
    auto *any = dyn_cast<CallBase>(&instruction);
    auto *call = dyn_cast<CallInst>(&instruction);
    if (any && any->isInlineAsm()) {
      if (!call)
        fail('\'', function.getName(), "' has inline PTX that branches out");
      calls.emplace_back(
          call, cast<InlineAsm>(call->getCalledOperand())->getAsmString());
    } else if (std::string text = call ? spelling(*call) : ""; !text.empty()) {
      calls.emplace_back(call, std::move(text));
    }
  }
  if (calls.empty())
    return;
  Expander expander(unit, function);
  for (const auto &[call, text] : calls) {
    try {
      expander.expand(*call, text);
    } catch (const Error &error) {
      fail('\'', function.getName(), '\'',
           call->isInlineAsm()
               ? " has inline PTX that"
               : concat(" calls ", call->getCalledOperand()->getName(),
                        ", which"),
           " the CPU device cannot run: ", error.what());
    }
  }
  expander.finish();
}

} // namespace

void expandInline(simt::Form &form, std::string_view target,
                  const Spelling &spelling) {
  TranslationUnit unit = {form};
  chooseChip(unit, target);
  for (GlobalVariable &global : form.module.globals())
    for (const Space space : {Space::Global, Space::Const, Space::Shared})
      if (global.getAddressSpace() == addressSpaceOf(space))
        unit.symbols[global.getName()] = {Symbol::Memory, &global, space};
  for (Function &function : form.module)
    expandIn(unit, function, spelling);
  clearReservedSharedMemory(form);
  defineSpaceTests(form.module);
}

} // namespace gantry::cpu::ptx
