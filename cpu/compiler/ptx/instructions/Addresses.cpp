// Translates the instructions that convert and test the state space of an
// address, and those that allocate on the stack.

#include "cpu/compiler/ptx/Operation.h"

using namespace llvm;

namespace gantry::cpu::ptx {
namespace {

using simt::Builder;

/// An address is the same in its own space and as a generic one, except that
/// one in its own space may have been cut to 32 bits.
void convertAddress(Operation &op) {
  const Space space = op.space();
  if (space == Space::Generic ||
      (op.type().bits != 64 && space != Space::Shared))
    fail("it needs a state space, and 64 bits outside shared memory");
  const bool isFromGeneric = op.has("to") || space == Space::Global;
  const Symbol *source = op.body.find(op.operand(1).name);
  Value *address = op.body.toAddress(
      !isFromGeneric && space != Space::Shared && source &&
              source->kind == Symbol::Register
          ? op.body.toNearPointer(op.read(1), space)
          : op.pointer(op.operand(1), !isFromGeneric && space == Space::Shared
                                          ? space
                                          : Space::Generic));
  op.write(op.b.CreateTrunc(address, op.llvmType(op.type())));
}

Value *isWithin(Builder &b, Value *address, Value *start, uint64_t bytes) {
  Value *first = b.Insert(new PtrToIntInst(start, b.getInt64Ty()));
  return b.CreateICmpULT(b.CreateSub(address, first), b.getInt64(bytes));
}

std::string nameOfTest(Space space) {
  return concat("ptx.in_space.", addressSpaceOf(space));
}

Value *isInSpace(Operation &op, Value *address, Space space) {
  Builder &b = op.b;
  Module &module = op.body.unit.form.module;
  if (space != Space::Local)
    return b.CreateCall(module.getOrInsertFunction(
                            nameOfTest(space), b.getInt1Ty(), b.getInt64Ty()),
                        address);
  Value *found = b.getFalse();
  for (AllocaInst *local : op.body.locals)
    found = b.CreateOr(isWithin(b, address, local,
                                module.getDataLayout().getTypeAllocSize(
                                    local->getAllocatedType())),
                       found);
  return found;
}

void testSpace(Operation &op) {
  if (op.has("shared::cluster"))
    return op.write(op.b.CreateIsNotNeg(op.call(
        FiberCall::RankOf, {op.pointer(op.operand(1), Space::Generic)})));
  const Space space = op.space();
  if (space <= Space::Param)
    fail("it needs .global, .shared, .local or .const");
  Value *address = op.read(1, kB64);
  if (space != Space::Global)
    return op.write(isInSpace(op, address, space));
  op.write(
      op.b.CreateNot(op.b.CreateOr({isInSpace(op, address, Space::Shared),
                                    isInSpace(op, address, Space::Local),
                                    isInSpace(op, address, Space::Const)})));
}

void allocate(Operation &op) {
  const uint64_t alignment = op.operandCount() > 2 ? op.operand(2).value : 8;
  if (!isPowerOf2_64(alignment) || alignment > kMaxAlignment)
    fail("the alignment is not a power of two up to ", kMaxAlignment);
  AllocaInst *memory = op.b.CreateAlloca(op.b.getInt8Ty(), op.read(1));
  memory->setAlignment(Align(alignment));
  op.write(op.body.toAddress(memory));
}

constexpr Row kAddressRows[] = {
    {"alloca", "u64", allocate},
    {"cvta", "u64 u32", convertAddress},
    {"isspacep", nullptr, testSpace},
    {"stackrestore", "u64",
     [](Operation &op) {
       op.b.CreateStackRestore(op.body.toPointer(op.read(0), 0));
     }},
    {"stacksave", "u64", [](Operation &op) {
       op.write(op.body.toAddress(op.b.CreateStackSave()));
     }}};

} // namespace

Rows addressInstructions() { return kAddressRows; }

void defineSpaceTests(Module &module) {
  for (const Space space : {Space::Shared, Space::Const}) {
    Function *test = module.getFunction(nameOfTest(space));
    if (!test)
      continue;
    test->addFnAttr(simt::kOnlyComparesAddresses);
    Builder b(BasicBlock::Create(module.getContext(), "", test));
    Value *found = b.getFalse();
    for (GlobalVariable &global : module.globals()) {
      if (global.getAddressSpace() != addressSpaceOf(space))
        continue;
      const uint64_t bytes =
          module.getDataLayout().getTypeAllocSize(global.getValueType());
      const bool isDynamic =
          space == Space::Shared && (bytes == 0 || global.isDeclaration());
      found = b.CreateOr(isWithin(b, test->getArg(0), &global,
                                  isDynamic ? simt::kMaxSharedBytes : bytes),
                         found);
    }
    b.CreateRet(found);
  }
}

} // namespace gantry::cpu::ptx
