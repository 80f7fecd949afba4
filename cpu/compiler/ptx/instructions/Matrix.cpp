// Translates the warp-wide matrix instructions: wmma, mma, mma.sp, ldmatrix,
// stmatrix and movmatrix.

#include "cpu/abi/PtxMatrices.h"
#include "cpu/compiler/ptx/Operation.h"

#include <bit>
#include <cfenv>

using namespace llvm;

namespace gantry::cpu::ptx {
namespace {

using simt::Builder;
using simt::Op;

constexpr uint32_t kAllLanes = UINT32_MAX;

void takeWarpWide(Operation &op) {
  op.requireOneOf({"sync"});
  op.has("aligned");
}

const Shape &takeShape(Operation &op) {
  takeWarpWide(op);
  for (const Shape &shape : kShapes)
    if (op.has(shape.name))
      return shape;
  fail("it has no shape that the CPU device knows");
}

/// `widths` is the shape's set for this instruction.
Fragment fragmentOf(Fragment::Role role, const Shape &shape, DataType type,
                    uint8_t widths) {
  const bool isSum =
      type == kF16 || type == kF32 || type == kS32 || type == kF64;
  if (role == Fragment::Accumulator ? !isSum || widths == 0
                                    : type.lanes > 1 || !(widths & type.bits))
    fail("the CPU device has no ", shape.name, " of this type");
  return {role, type, role == Fragment::B ? shape.n : shape.m,
          role == Fragment::Accumulator ? shape.n : shape.k};
}

/// wmma always has eight registers for f16 factors, and repeats them as needed.
unsigned registerCount(Operation &op, const Fragment &fragment) {
  const bool repeats = op.name == "wmma" && fragment.type == kF16 &&
                       fragment.role != Fragment::Accumulator;
  return repeats ? 8 : fragment.registerCount();
}

/// The operands in order, with the braces taken away.
class Registers {
public:
  explicit Registers(Operation &op) {
    for (size_t index = 0; index < op.operandCount(); ++index) {
      const Operand &operand = op.operand(index);
      for (const Operand &part : operand.kind == Operand::Vector
                                     ? ArrayRef(operand.parts)
                                     : ArrayRef(operand))
        all.push_back(&part);
    }
  }

  bool atEnd() const { return used == all.size(); }
  const Operand &takeOne() { return *take(1)[0]; }

  ArrayRef<const Operand *> take(size_t count) {
    used += count;
    if (used > all.size())
      fail("it has too few operands");
    return ArrayRef(all).slice(used - count, count);
  }

  void finish() const {
    if (!atEnd())
      fail("it has too many operands");
  }

private:
  SmallVector<const Operand *, 32> all;
  size_t used = 0;
};

/// wmma.mma names only D's and C's types if the factors are f16.
MatrixProduct describeProduct(Operation &op, bool isSparse) {
  const Shape &shape = takeShape(op);
  const uint8_t forMma = isSparse ? shape.inSparse : shape.inDense;
  const uint8_t widths = op.name == "wmma" ? shape.inWmma : forMma;
  const bool isShort = op.name == "wmma" && op.typeCount() == 2;
  MatrixProduct product = {
      fragmentOf(Fragment::A, shape, isShort ? kF16 : op.type(1), widths),
      fragmentOf(Fragment::B, shape, isShort ? kF16 : op.type(2), widths),
      fragmentOf(Fragment::Accumulator, shape, op.type(isShort ? 1 : 3),
                 widths),
      fragmentOf(Fragment::Accumulator, shape, op.type(0), widths)};
  Fragment &a = product.a, &b = product.b, &c = product.c, &d = product.d;
  product.isAByColumns = op.requireOneOf({"row", "col"}) == "col";
  product.isBByRows = op.requireOneOf({"row", "col"}) == "row";
  product.isByQuadPairs = shape.k == 4 && a.type.bits == 16;
  const auto sums = [&](const Fragment &factor, const Fragment &sum) {
    return factor.type.isFloat() == sum.type.isFloat() &&
           (factor.type == kF64) == (sum.type == kF64);
  };
  if (a.type.bits != b.type.bits || !sums(a, c) || !sums(b, d) || !sums(a, d) ||
      (product.isByQuadPairs &&
       (a.type != kF16 || b.type != kF16 || c.type.bits > d.type.bits)))
    fail("its types do not go together");
  if (op.name == "mma" && !product.isByQuadPairs &&
      (product.isAByColumns || product.isBByRows))
    fail("this shape needs .row.col");
  if (product.isByQuadPairs)
    a.lines = b.lines = c.lines = d.lines = 32;
  a.length /= isSparse ? 2 : 1;
  return product;
}

void takeArithmetic(Operation &op, MatrixProduct &product) {
  product.isSatfinite = op.has("satfinite");
  if (product.a.type.bits == 1) {
    op.requireOneOf({"popc"});
    product.countsDifferences = op.requireOneOf({"xor", "and"}) == "xor";
  }
  constexpr std::pair<std::string_view, int> modes[] = {{"rn", FE_TONEAREST},
                                                        {"rz", FE_TOWARDZERO},
                                                        {"rm", FE_DOWNWARD},
                                                        {"rp", FE_UPWARD}};
  product.rounding = FE_TONEAREST;
  for (const auto &[name, mode] : modes)
    if (product.d.type == kF64 && op.has(name))
      product.rounding = mode;
}

void emitProduct(Operation &op) {
  Builder &b = op.b;
  const bool isSparse =
      op.name == "mma" && !op.oneOf({"sp", "sp::ordered_metadata"}).empty();
  MatrixProduct product = describeProduct(op, isSparse);
  takeArithmetic(op, product);
  product.chip = op.body.unit.roundingChip;

  Registers registers(op);
  const auto results = registers.take(product.d.registerCount());
  SmallVector<Value *> inputs;
  for (const Fragment &fragment : {product.a, product.b, product.c})
    for (const Operand *source : registers.take(registerCount(op, fragment))
                                     .take_front(fragment.registerCount()))
      inputs.push_back(
          op.read(*source, kB32.withBits(fragment.registerBits())));
  for (const Operand *source : registers.take(isSparse ? 2 : 0))
    inputs.push_back(op.read(*source, kB32));
  registers.finish();

  const SmallVector<Value *> words = b.collective(
      b.getInt32(kAllLanes), multiplyMatrices, b.hostConstant(product), inputs,
      product.d.wordCount(), simt::kNeedsWholeWarp);
  const unsigned each = product.d.registerBits() / 32;
  for (const auto &[index, target] : enumerate(results))
    op.write(*target, b.fromWords(ArrayRef(words).slice(index * each, each),
                                  b.getIntNTy(32 * each)));
}

/// The lane's share of a matrix in memory, in pieces of at least a byte.
class Tile {
public:
  Tile(Operation &op, const Fragment &fragment, bool isByLines, Value *start,
       const Operand *stride)
      : b(op.b), fragment(fragment), isByLines(isByLines), start(start),
        bits(isByLines ? fragment.registerBits() : fragment.type.bits) {
    if (bits < 8)
      fail("elements smaller than a byte need A by rows and B by columns");
    this->stride =
        stride ? b.CreateSExt(op.read(*stride, kB32), b.getInt64Ty())
               : b.getInt64(isByLines ? fragment.length : fragment.lines);
    op.note(check::Note::MatrixRow, start);
    op.note(check::Note::Uniform, start);
    if (stride && op.isChecked())
      op.note(
          check::Note::MatrixStride,
          b.CreateAShr(
              b.CreateMul(this->stride, b.getInt64(fragment.type.bits)), 3));
  }

  Type *pieceType() const { return b.getIntNTy(bits); }
  unsigned piecesPerRegister() const { return fragment.registerBits() / bits; }
  Align alignment() const { return Align(std::max(fragment.type.bits / 8, 1)); }

  Value *pointer(unsigned reg, unsigned piece) const {
    const Fragment::Place first =
        fragment.placeOf(reg * fragment.perRegister() + piece);
    Value *lane = b.CreateZExt(b.id(simt::Lane), b.getInt64Ty());
    Value *line = b.CreateAdd(b.CreateLShr(lane, 2), b.getInt64(first.line));
    Value *along = b.CreateAdd(
        b.CreateMul(b.CreateAnd(lane, 3), b.getInt64(fragment.run())),
        b.getInt64(first.along));
    Value *element = b.CreateAdd(b.CreateMul(isByLines ? line : along, stride),
                                 isByLines ? along : line);
    return b.CreatePtrAdd(
        start,
        b.CreateAShr(b.CreateMul(element, b.getInt64(fragment.type.bits)), 3));
  }

private:
  Builder &b;
  Fragment fragment;
  bool isByLines;
  Value *start, *stride;
  unsigned bits;
};

/// PTX promises that the lanes of a matrix load or store wait for each other,
/// but not that this orders their other accesses.
Value *relaxed(Value *warpOperation) {
  simt::mark(*cast<CallInst>(warpOperation), simt::kIsRelaxed);
  return warpOperation;
}

/// wmma.load and wmma.store.
void transferFragment(Operation &op, bool loads) {
  Builder &b = op.b;
  const std::string_view which =
      loads ? op.requireOneOf({"a", "b", "c"}) : op.requireOneOf({"d"});
  const auto role = static_cast<Fragment::Role>(std::min(which[0] - 'a', 2));
  const Shape &shape = takeShape(op);
  const Fragment fragment = fragmentOf(role, shape, op.type(), shape.inWmma);
  const bool isByLines =
      (op.requireOneOf({"row", "col"}) == "col") == (role == Fragment::B);

  Registers all(op);
  const Operand *address = loads ? nullptr : &all.takeOne();
  const auto registers = all.take(registerCount(op, fragment));
  Value *start = op.address(loads ? all.takeOne() : *address, op.space());
  const Tile tile(op, fragment, isByLines, start,
                  all.atEnd() ? nullptr : &all.takeOne());
  all.finish();

  relaxed(syncWarp(b));
  for (const auto &[index, reg] : enumerate(registers)) {
    SmallVector<Value *> pieces(tile.piecesPerRegister());
    if (!loads)
      pieces = op.unpack(op.read(*reg, kB32.withBits(fragment.registerBits())),
                         tile.pieceType());
    for (auto [part, piece] : enumerate(pieces)) {
      Value *pointer = tile.pointer(index % fragment.registerCount(), part);
      if (loads)
        piece =
            b.CreateAlignedLoad(tile.pieceType(), pointer, tile.alignment());
      else
        b.CreateAlignedStore(piece, pointer, tile.alignment());
    }
    if (loads)
      op.write(*reg, op.pack(pieces));
  }
  relaxed(syncWarp(b));
}

void wmma(Operation &op) {
  const std::string_view kind = op.requireOneOf({"load", "store", "mma"});
  if (kind == "mma")
    emitProduct(op);
  else
    transferFragment(op, kind == "load");
}

/// In an 8 x 8 matrix of 16-bit elements, the row and column of one of the two
/// that this lane holds.
std::pair<Value *, Value *> placeInSquare(Builder &b, unsigned half,
                                          bool isTransposed) {
  Value *lane = b.id(simt::Lane), *line = b.CreateLShr(lane, 2);
  Value *along = b.CreateOr(b.CreateShl(b.CreateAnd(lane, 3), 1), half);
  return isTransposed ? std::pair(along, line) : std::pair(line, along);
}

Value *fromLane(Builder &b, Value *value, Value *lane) {
  CallInst *shuffle = b.emit(Op::Shuffle, {b.getInt32(kAllLanes), value, lane});
  simt::mark(*shuffle, simt::kNeedsWholeWarp);
  return shuffle;
}

/// Moves whole rows with one call for the warp.
void transferRows(Operation &op, Value *address,
                  ArrayRef<const Operand *> registers, bool isTransposed) {
  Builder &b = op.b;
  const bool loads = op.name == "ldmatrix";
  SmallVector<Value *> inputs = {address};
  if (!loads)
    for (const Operand *source : registers)
      inputs.push_back(op.read(*source, kB32));
  const SmallVector<Value *> words = b.collective(
      b.getInt32(kAllLanes),
      squareTransfer(loads, registers.size(), isTransposed),
      b.emit(Op::Shared, {b.getInt32(0)}), inputs, loads ? registers.size() : 0,
      loads ? simt::kReadsShared : simt::kWritesShared);
  for (const auto [target, word] : zip(registers, words))
    op.write(*target, word);
}

/// ldmatrix and stmatrix. Lane 8 i + r has the address of row r of matrix i.
void transferSquares(Operation &op) {
  Builder &b = op.b;
  takeWarpWide(op);
  op.requireOneOf({"m8n8"});
  const bool loads = op.name == "ldmatrix", isTransposed = op.has("trans");
  const unsigned count = op.requireOneOf({"x1", "x2", "x4"})[1] - '0';
  Type *element = op.llvmType(op.type());
  Registers all(op);
  const Operand *address = loads ? nullptr : &all.takeOne();
  const auto registers = all.take(count);
  Value *own = b.CreatePtrToInt(
      op.address(loads ? all.takeOne() : *address, op.space()), b.getInt32Ty());
  all.finish();
  if (!op.isChecked())
    return transferRows(op, own, registers, isTransposed);

  op.note(
      check::Note::MatrixRow,
      b.CreateSelect(b.CreateICmpULT(b.id(simt::Lane), b.getInt32(8 * count)),
                     own, b.getInt32(0)));
  // A checked run follows each element through a load or a store of its own.
  for (const auto &[index, reg] : enumerate(registers)) {
    SmallVector<Value *> halves(2);
    if (!loads)
      halves = op.unpack(op.read(*reg, kB32), element);
    Value *start = nullptr;
    for (auto [half, value] : enumerate(halves)) {
      const auto [row, column] = placeInSquare(b, half, isTransposed);
      if (!start || isTransposed)
        start = op.body.toPointer(
            relaxed(fromLane(b, own, b.CreateAdd(row, b.getInt32(8 * index)))),
            simt::kSharedAddressSpace);
      Value *pointer = b.CreateGEP(element, start, column);
      if (loads)
        value = b.CreateLoad(element, pointer);
      else
        b.CreateStore(value, pointer);
    }
    if (loads)
      op.write(*reg, op.pack(halves));
  }
  relaxed(syncWarp(b));
}

void transposeSquare(Operation &op) {
  Builder &b = op.b;
  takeWarpWide(op);
  op.requireOneOf({"m8n8"});
  op.requireOneOf({"trans"});
  SmallVector<Value *> halves;
  for (const unsigned half : {0, 1}) {
    const auto [row, column] = placeInSquare(b, half, true);
    Value *pair =
        fromLane(b, op.read(1, kB32),
                 b.CreateOr(b.CreateShl(row, 2), b.CreateLShr(column, 1)));
    halves.push_back(b.CreateTrunc(
        b.CreateLShr(pair, b.CreateShl(b.CreateAnd(column, 1), 4)),
        op.llvmType(op.type())));
  }
  op.write(op.pack(halves));
}

constexpr Row kMatrixRows[] = {{"ldmatrix", "b16", transferSquares},
                               {"mma", nullptr, emitProduct},
                               {"movmatrix", "b16", transposeSquare},
                               {"stmatrix", "b16", transferSquares},
                               {"wmma", nullptr, wmma}};

} // namespace

Rows matrixInstructions() { return kMatrixRows; }

} // namespace gantry::cpu::ptx
