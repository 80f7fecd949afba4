// Translates a function's scopes, registers, parameters, labels and guard
// predicates.

#include "cpu/compiler/ptx/Operation.h"

#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

namespace gantry::cpu::ptx {
namespace {

bool hasControlFlow(const Statements &statements) {
  return any_of(statements, [](const Statement &statement) {
    if (const auto *nested = std::get_if<Statements>(&statement.content))
      return hasControlFlow(*nested);
    if (const auto *found = std::get_if<ParsedInstruction>(&statement.content))
      return found->guard.kind == Operand::Name || found->name == "bra" ||
             found->name == "brx";
    return std::holds_alternative<CodeLabel>(statement.content);
  });
}

std::string describe(const Statement &statement) {
  if (const auto *found = std::get_if<ParsedInstruction>(&statement.content))
    return ", " + quoted(found->text);
  return "";
}

} // namespace

Body::Body(TranslationUnit &unit, Function &function)
    : unit(unit), function(function), b(&function.getEntryBlock()), scopes(1) {}

AllocaInst *Body::makeRegister(Type *type) {
  return promotable.emplace_back(b.temporary(type));
}

Type *Body::registerType(DataType type) {
  return type == kF32 || type == kF64 ? llvmTypeOf(b.getContext(), type)
                                      : b.getIntNTy(type.totalBits());
}

AllocaInst *Body::declareRegister(std::string_view name, Type *type) {
  AllocaInst *slot = makeRegister(type);
  scopes.back().symbols[name] = {Symbol::Register, slot};
  return slot;
}

AllocaInst *Body::carryFlag() {
  if (!carry)
    carry = makeRegister(b.getInt1Ty());
  return carry;
}

const Symbol &Body::addRegister(Scope &scope, StringRef name,
                                const Variable &variable) {
  const auto scalar = [&] {
    return Symbol{Symbol::Register, makeRegister(registerType(variable.type))};
  };
  if (!variable.isArray)
    return scope.symbols[name] = scalar();
  Operand &vector = vectors.emplace_back(Operand{.kind = Operand::Vector});
  for (size_t i = 0; i < 8 * variable.bytes / variable.type.totalBits(); ++i) {
    const std::string &own =
        elementNames.emplace_back(concat(name, '.', "xyzw"[i]));
    scope.symbols[own] = scope.symbols[concat(name, '.', "rgba"[i])] = scalar();
    vector.parts.push_back({.kind = Operand::Name, .name = own});
  }
  return scope.symbols[name] = {.kind = Symbol::Vector, .elements = &vector};
}

const Symbol *Body::findIn(Scope &scope, StringRef name) {
  // The elements of a vector in a range are made with the vector.
  if (const auto [whole, element] = name.split('.'); !element.empty())
    findIn(scope, whole);
  if (const auto found = scope.symbols.find(name); found != scope.symbols.end())
    return &found->second;
  for (size_t split = name.size(); split > 1 && name.size() - split < 10;) {
    size_t index = 0;
    if (name.substr(--split).getAsInteger(10, index))
      break;
    const Variable *range = scope.ranges.lookup(name.take_front(split));
    if (range && index < range->registerCount)
      return &addRegister(scope, name, *range);
  }
  return nullptr;
}

const Symbol *Body::find(std::string_view name) {
  for (Scope &scope : reverse(scopes))
    if (const Symbol *symbol = findIn(scope, name))
      return symbol;
  const auto found = unit.symbols.find(name);
  return found == unit.symbols.end() ? nullptr : &found->second;
}

const Symbol &Body::get(std::string_view name, Symbol::Kind kind) {
  constexpr const char *kinds[] = {
      "a register", "a vector",          "a variable",      "a function",
      "a label",    "a list of targets", "a call prototype"};
  const Symbol *symbol = find(name);
  if (!symbol || symbol->kind != kind)
    fail(quoted(name), " is not declared as ", kinds[kind]);
  return *symbol;
}

Value *Body::toPointer(Value *address, unsigned addressSpace) {
  auto *cast = b.Insert(new IntToPtrInst(address, b.getPtrTy(addressSpace)));
  casts.push_back({cast});
  return cast;
}

Value *Body::toNearPointer(Value *address, Space space) {
  Value *pointer = toPointer(address, addressSpaceOf(space));
  if (space != Space::Const) {
    if (!privateAnchor)
      privateAnchor = b.temporary(b.getInt8Ty());
    casts.back().anchor = privateAnchor;
    return pointer;
  }
  for (GlobalVariable &global : unit.form.module.globals())
    if (global.getAddressSpace() == simt::kConstantAddressSpace)
      casts.back().anchor = &global;
  return pointer;
}

Value *Body::toAddress(Value *pointer) {
  return b.Insert(new PtrToIntInst(pointer, b.getInt64Ty()));
}

void Body::declare(const Variable &variable) {
  Scope &scope = scopes.back();
  declaresVectors |= variable.space == Space::Reg && variable.isArray;
  if (variable.registerCount != 0) {
    scope.ranges[variable.name] = &variable;
  } else if (variable.space == Space::Reg) {
    addRegister(scope, variable.name, variable);
  } else if (variable.space == Space::Local || variable.space == Space::Param) {
    AllocaInst *slot =
        variable.isArray
            ? b.temporary(ArrayType::get(b.getInt8Ty(), variable.bytes))
            : b.temporary(b.getIntNTy(8 * variable.bytes));
    slot->setAlignment(Align(variable.alignment));
    slot->setName(variable.name);
    (variable.space == Space::Local ? locals : promotable).push_back(slot);
    scope.symbols[variable.name] = {Symbol::Memory, slot, variable.space,
                                    variable.bytes};
  } else {
    const Symbol symbol = declareGlobal(unit, variable);
    cast<GlobalValue>(symbol.value)->setLinkage(GlobalValue::InternalLinkage);
    initializeGlobal(unit, variable, symbol);
    scope.symbols[variable.name] = symbol;
  }
}

void Body::bindParameter(const Variable &parameter, Argument &argument) {
  if (parameter.isArray) {
    scopes.back().symbols[parameter.name] = {Symbol::Memory, &argument,
                                             Space::Param, parameter.bytes};
    return;
  }
  declare(parameter);
  auto *slot = cast<AllocaInst>(find(parameter.name)->value);
  b.CreateStore(b.CreateBitOrPointerCast(&argument, slot->getAllocatedType()),
                slot);
}

void Body::emitRoutine(const Routine &emitted) {
  routine = &emitted;
  Argument *argument = function.arg_begin();
  for (const Variable &variable : routine->signature.results) {
    if (variable.isArray) {
      bindParameter(variable, *argument++);
    } else {
      declare(variable);
      results.push_back(cast<AllocaInst>(find(variable.name)->value));
    }
  }
  for (const Variable &parameter : routine->signature.parameters)
    bindParameter(parameter, *argument++);
  emit(routine->body);
  emitReturn();
}

void Body::emitInline(const Statements &statements, Instruction &place) {
  b.SetInsertPoint(&place);
  if (!hasControlFlow(statements))
    return emit(statements);
  BasicBlock *rest = place.getParent();
  BasicBlock *head = rest->splitBasicBlockBefore(&place);
  head->getTerminator()->eraseFromParent();
  b.SetInsertPoint(head);
  emit(statements);
  b.CreateBr(rest);
  b.SetInsertPoint(&place);
}

void Body::emitReturn() {
  if (!routine)
    fail("inline PTX cannot return");
  Type *whole = function.getReturnType();
  SmallVector<Value *> values;
  for (const auto [index, slot] : enumerate(results))
    values.push_back(b.CreateBitCast(
        b.CreateLoad(slot->getAllocatedType(), slot),
        whole->isStructTy() ? whole->getStructElementType(index) : whole));
  if (values.size() > 1)
    b.CreateAggregateRet(values.data(), values.size());
  else
    b.CreateRet(values.empty() ? nullptr : values[0]);
}

void Body::startBlock() {
  b.SetInsertPoint(BasicBlock::Create(b.getContext(), "", &function));
}

void Body::continueIn(BasicBlock *block) {
  b.CreateBr(block);
  block->moveAfter(b.GetInsertBlock());
  b.SetInsertPoint(block);
}

void Body::emit(const Statements &statements) {
  StringMap<Symbol> labels;
  for (const Statement &statement : statements) {
    const auto *label = std::get_if<CodeLabel>(&statement.content);
    if (!label)
      continue;
    Symbol symbol = {.kind = Symbol::Table, .table = label};
    if (label->table.empty())
      symbol = {Symbol::Target,
                BasicBlock::Create(b.getContext(), "", &function)};
    if (!labels.try_emplace(label->name, symbol).second)
      fail("line ", statement.line, " of the PTX: the label ",
           quoted(label->name), " is defined twice");
    scopes.back().symbols[label->name] = symbol;
  }
  for (const Statement &statement : statements) {
    if (const auto *nested = std::get_if<Statements>(&statement.content)) {
      scopes.emplace_back();
      emit(*nested);
      scopes.pop_back();
      continue;
    }
    const auto placed = [&](const Error &error) {
      return concat("line ", statement.line, " of the PTX", describe(statement),
                    ": ", error.what());
    };
    try {
      emit(statement);
    } catch (const Unsupported &error) {
      throw Unsupported(placed(error));
    } catch (const Error &error) {
      fail(placed(error));
    }
  }
}

void Body::emit(const Statement &statement) {
  const auto &content = statement.content;
  line = statement.line;
  if (const auto *instruction = std::get_if<ParsedInstruction>(&content)) {
    emit(*instruction);
  } else if (const auto *variable = std::get_if<Variable>(&content)) {
    declare(*variable);
  } else if (const auto *label = std::get_if<CodeLabel>(&content)) {
    if (label->table.empty())
      continueIn(cast<BasicBlock>(get(label->name, Symbol::Target).value));
  } else if (const auto *prototype = std::get_if<Prototype>(&content)) {
    scopes.back().symbols[prototype->name] = {
        .kind = Symbol::CallPrototype, .signature = &prototype->signature};
  } else if (locate) {
    b.SetCurrentDebugLocation(locate(std::get<SourceLocation>(content)));
  }
}

void Body::emit(const ParsedInstruction &instruction) {
  Operation operation(*this, instruction);
  if (instruction.guard.kind != Operand::Name)
    return operation.emit();
  BasicBlock *taken = BasicBlock::Create(b.getContext(), "", &function);
  BasicBlock *after = BasicBlock::Create(b.getContext(), "", &function);
  Value *guard = operation.read(instruction.guard, kPred);
  if (unit.form.isProfiled)
    probeGuard(*this, instruction, guard);
  b.CreateCondBr(guard, taken, after);
  b.SetInsertPoint(taken);
  operation.emit();
  continueIn(after);
}

void Body::finish() {
  // What follows a branch is mostly an empty block that nothing reaches.
  for (BasicBlock &block : make_early_inc_range(drop_begin(function)))
    if (block.size() == 1 && block.use_empty() && routine)
      block.eraseFromParent();
  llvm::erase_if(promotable, std::not_fn(isAllocaPromotable));
  DominatorTree dominators(function);
  PromoteMemToReg(promotable, dominators);
  recoverPointers(function, casts);
}

} // namespace gantry::cpu::ptx
