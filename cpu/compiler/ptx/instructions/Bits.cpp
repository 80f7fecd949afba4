// Translates the instructions for logic, shifts, bit fields and byte
// permutations.

#include "cpu/abi/PtxFunctions.h"
#include "cpu/compiler/ptx/Operation.h"

using namespace llvm;

namespace gantry::cpu::ptx {
namespace {

using simt::Builder;

/// Shifts by any 32-bit amount. Unlike in LLVM, an amount beyond the width is
/// defined, and shifts all the bits out.
Value *shift(Builder &b, Instruction::BinaryOps opcode, Value *value,
             Value *amount) {
  Type *type = value->getType();
  Value *last = b.getInt32(type->getIntegerBitWidth() - 1);
  Value *fits = b.CreateICmpULE(amount, last);
  if (opcode == Instruction::AShr)
    return b.CreateAShr(
        value, b.CreateZExtOrTrunc(b.CreateSelect(fits, amount, last), type));
  return b.CreateSelect(
      fits, b.CreateBinOp(opcode, value, b.CreateZExtOrTrunc(amount, type)),
      Constant::getNullValue(type));
}

Instruction::BinaryOps rightShiftOf(Operation &op) {
  return op.type().isSigned() ? Instruction::AShr : Instruction::LShr;
}

Value *lowBits(Builder &b, Type *type, Value *count) {
  return b.CreateNot(
      shift(b, Instruction::Shl, Constant::getAllOnesValue(type), count));
}

/// Reads a count of bits, and limits it as the mode .wrap or .clamp says.
Value *readCount(Operation &op, size_t index, std::string_view mode) {
  Value *count = op.read(index, kB32);
  return mode == "wrap" ? op.b.CreateAnd(count, 31)
                        : op.b.CreateBinaryIntrinsic(Intrinsic::umin, count,
                                                     op.b.getInt32(32));
}

/// Reads the position or the length of a bit field. The manual says that only
/// its low byte counts, but on a GPU all of it does in the 64-bit forms.
Value *readFieldBound(Operation &op, size_t index) {
  Value *bound = op.read(index, kB32);
  return op.type().bits == 64 ? bound : op.b.CreateAnd(bound, 0xff);
}

template <Instruction::BinaryOps Opcode>
void logic(Operation &op) {
  op.write(op.b.CreateBinOp(Opcode, op.read(1), op.read(2)));
}

void logicByTable(Operation &op) {
  Builder &b = op.b;
  Value *inputs[] = {op.read(3), op.read(2), op.read(1)};
  Value *table = op.read(4), *result = b.getInt32(0);
  for (unsigned row = 0; row < 8; ++row) {
    Value *term = b.CreateNeg(b.CreateAnd(b.CreateLShr(table, row), 1));
    for (const auto &[index, input] : enumerate(inputs))
      term = b.CreateAnd(row >> index & 1 ? input : b.CreateNot(input), term);
    result = b.CreateOr(term, result);
  }
  const std::string_view logic = op.oneOf({"and", "or"});
  if (logic.empty())
    return op.write(result);
  op.writePair(result,
               b.CreateBinOp(logic == "or" ? Instruction::Or : Instruction::And,
                             b.CreateIsNotNull(result), op.read(5, kPred)));
}

void funnelShift(Operation &op) {
  Builder &b = op.b;
  const bool isLeft = op.requireOneOf({"l", "r"}) == "l";
  Value *low = op.read(1), *high = op.read(2);
  Value *amount = readCount(op, 3, op.requireOneOf({"wrap", "clamp"}));
  Value *wrapped = b.CreateIntrinsic(isLeft ? Intrinsic::fshl : Intrinsic::fshr,
                                     {b.getInt32Ty()}, {high, low, amount});
  op.write(b.CreateSelect(b.CreateICmpEQ(amount, b.getInt32(32)),
                          isLeft ? low : high, wrapped));
}

Value *leadingZeros(Builder &b, Value *value) {
  return b.CreateTrunc(
      b.CreateBinaryIntrinsic(Intrinsic::ctlz, value, b.getFalse()),
      b.getInt32Ty());
}

void findHighestBit(Operation &op) {
  Builder &b = op.b;
  Value *value = op.read(1);
  if (op.type().isSigned())
    value = b.CreateSelect(b.CreateIsNeg(value), b.CreateNot(value), value);
  Value *zeros = leadingZeros(b, value);
  op.write(op.has("shiftamt")
               ? b.CreateSelect(b.CreateIsNull(value), b.getInt32(~0U), zeros)
               : b.CreateSub(b.getInt32(op.type().bits - 1), zeros));
}

/// The low `length` bits, extended as the instruction's type says.
Value *extendField(Operation &op, Value *value, Value *length) {
  Builder &b = op.b;
  Value *mask = lowBits(b, value->getType(), length);
  Value *field = b.CreateAnd(value, mask);
  if (!op.type().isSigned())
    return field;
  Value *top =
      shift(b, Instruction::AShr, value, b.CreateSub(length, b.getInt32(1)));
  Value *isNegative =
      b.CreateAnd(b.CreateTrunc(top, b.getInt1Ty()), b.CreateIsNotNull(length));
  return b.CreateSelect(isNegative, b.CreateOr(field, b.CreateNot(mask)),
                        field);
}

void extractField(Operation &op) {
  Value *moved =
      shift(op.b, rightShiftOf(op), op.read(1), readFieldBound(op, 2));
  op.write(extendField(op, moved, readFieldBound(op, 3)));
}

void insertField(Operation &op) {
  Builder &b = op.b;
  Value *field = op.read(1), *start = readFieldBound(op, 3);
  Value *mask =
      shift(b, Instruction::Shl,
            lowBits(b, field->getType(), readFieldBound(op, 4)), start);
  op.write(
      b.CreateOr(b.CreateAnd(op.read(2), b.CreateNot(mask)),
                 b.CreateAnd(shift(b, Instruction::Shl, field, start), mask)));
}

void makeMask(Operation &op) {
  const std::string_view mode = op.requireOneOf({"wrap", "clamp"});
  op.write(shift(op.b, Instruction::Shl,
                 lowBits(op.b, op.b.getInt32Ty(), readCount(op, 2, mode)),
                 readCount(op, 1, mode)));
}

/// Each mode of prmt has four plain selectors, of which the operand picks one.
Value *selectorOf(Operation &op) {
  constexpr std::pair<std::string_view, uint64_t> modes[] = {
      {"f4e", 0x6543'5432'4321'3210}, {"b4e", 0x0123'7012'6701'5670},
      {"rc8", 0x3333'2222'1111'0000}, {"ecl", 0x3333'3222'3211'3210},
      {"ecr", 0x3210'2210'1110'0000}, {"rc16", 0x3232'1010'3232'1010}};
  Builder &b = op.b;
  Value *operand = b.CreateZExt(op.read(3), b.getInt64Ty());
  for (const auto &[mode, selectors] : modes)
    if (op.has(mode))
      return b.CreateLShr(b.getInt64(selectors),
                          b.CreateShl(b.CreateAnd(operand, 3), 4));
  return operand;
}

void permute(Operation &op) {
  Builder &b = op.b;
  Value *bytes = op.pack({op.read(1), op.read(2)}), *selector = selectorOf(op);
  SmallVector<Value *> picked;
  for (unsigned index = 0; index < 4; ++index) {
    Value *nibble = b.CreateLShr(selector, 4 * index);
    Value *byte = b.CreateTrunc(
        b.CreateLShr(bytes, b.CreateShl(b.CreateAnd(nibble, 7), 3)),
        b.getInt8Ty());
    picked.push_back(b.CreateSelect(b.CreateIsNull(b.CreateAnd(nibble, 8)),
                                    byte, b.CreateAShr(byte, 7)));
  }
  op.write(op.pack(picked));
}

constexpr const char *kLogical = "b32 b64 pred b16";
constexpr const char *kWords = "b32 b64", *kNumbers = "u32 s32 u64 s64";

constexpr Row kBitRows[] = {
    {"and", kLogical, logic<Instruction::And>},
    {"bfe", kNumbers, extractField},
    {"bfi", kWords, insertField},
    {"bfind", kNumbers, findHighestBit},
    {"bmsk", "b32", makeMask},
    {"brev", kWords,
     [](Operation &op) {
       op.write(op.b.CreateUnaryIntrinsic(Intrinsic::bitreverse, op.read(1)));
     }},
    {"clz", kWords,
     [](Operation &op) { op.write(leadingZeros(op.b, op.read(1))); }},
    {"cnot", kLogical,
     [](Operation &op) {
       op.write(op.b.CreateZExt(op.b.CreateIsNull(op.read(1)),
                                op.llvmType(op.type())));
     }},
    {"fns", "b32",
     [](Operation &op) {
       op.write(op.callHost("ptx.fns", reinterpret_cast<void *>(findNthSetBit),
                            op.b.getInt32Ty(),
                            {op.read(1), op.read(2), op.read(3)}));
     }},
    {"lop3", "b32", logicByTable},
    {"not", kLogical,
     [](Operation &op) { op.write(op.b.CreateNot(op.read(1))); }},
    {"or", kLogical, logic<Instruction::Or>},
    {"popc", kWords,
     [](Operation &op) {
       op.write(op.b.CreateTrunc(
           op.b.CreateUnaryIntrinsic(Intrinsic::ctpop, op.read(1)),
           op.b.getInt32Ty()));
     }},
    {"prmt", "b32", permute},
    {"shf", "b32", funnelShift},
    {"shl", "b32 b64 b16",
     [](Operation &op) {
       op.write(shift(op.b, Instruction::Shl, op.read(1), op.read(2, kB32)));
     }},
    {"shr", "u32 s32 u64 s64 b32 b64 u16 s16 b16",
     [](Operation &op) {
       op.write(shift(op.b, rightShiftOf(op), op.read(1), op.read(2, kB32)));
     }},
    {"szext", "u32 s32",
     [](Operation &op) {
       Value *length = readCount(op, 2, op.requireOneOf({"wrap", "clamp"}));
       op.write(extendField(op, op.read(1), length));
     }},
    {"xor", kLogical, logic<Instruction::Xor>}};

} // namespace

Rows bitInstructions() { return kBitRows; }

} // namespace gantry::cpu::ptx
