// Defines the printMemref* entry points, whose text is that of LLVM's library.

#include "gantry/utils.h"
#include "runtime/utils/ElementTypes.h"
#include "runtime/utils/MemRefCheck.h"
#include "runtime/utils/Printer.h"

using namespace gantry;

namespace {

using Vector4x4 = float[4][4];

/// Prints the element `index` places from `base`.
using PrintElement = void (*)(Printer &, const char *base, int64_t index);

template <typename T>
void printElement(Printer &printer, const char *base, int64_t index) {
  printer.value(reinterpret_cast<const T *>(base)[index]);
}

template <>
void printElement<Vector4x4>(Printer &printer, const char *base,
                             int64_t index) {
  const Vector4x4 &rows = reinterpret_cast<const Vector4x4 *>(base)[index];
  printer.text("(");
  for (int row = 0; row < 4; ++row) {
    if (row == 3) // The uneven spacing is part of the format.
      printer.text(",  ");
    else if (row != 0)
      printer.text(",   ");
    printer.text("(");
    for (int column = 0; column < 4; ++column) {
      if (column != 0)
        printer.text(", ");
      printer.value(rows[row][column]);
    }
    printer.text(")");
  }
  printer.text(")");
}

void printBit(Printer &printer, const char *base, int64_t index) {
  printer.text((base[index] & 1) != 0 ? "1" : "0");
}

/// Prints, in brackets, the slice from dimension `depth` on that starts at
/// element `index`.
void printSlice(Printer &printer, AnyMemRef memRef, PrintElement element,
                int64_t depth, int64_t index) {
  const bool innermost = depth + 1 == memRef.rank;
  const int64_t stride = memRef.strides()[depth];
  const char *base = memRef.aligned();
  const int64_t size = memRef.sizes()[depth];

  printer.text("[");
  for (int64_t i = 0; i < size; ++i, index += stride) {
    if (i != 0) {
      printer.text(", ");
      if (!innermost)
        printer.text("\n");
      for (int64_t indent = 0; indent <= depth; ++indent)
        printer.text(" ");
    }
    if (innermost)
      element(printer, base, index);
    else
      printSlice(printer, memRef, element, depth + 1, index);
  }
  printer.text("]");
}

enum class Kind { Ranked, Unranked };

void printHeading(Printer &printer, Kind kind, AnyMemRef memRef) {
  if (kind == Kind::Unranked)
    printer.text("Unranked ");
  printer.text("Memref ");
  printer.layout(memRef);
}

void printShape(const char *function, const AnyMemRef *memRef) {
  if (!acceptsMemRefs(function,
                      {{"memref", memRef, 0, MemRefArgument::Use::None}}))
    return;
  Printer printer(OutputStream::Out);
  printHeading(printer, Kind::Unranked, *memRef);
  printer.text("\n");
}

void printMemRef(Kind kind, AnyMemRef memRef, PrintElement element) {
  {
    Printer printer(OutputStream::Out);
    printHeading(printer, kind, memRef);
    printer.text(" data = \n");
    if (memRef.rank == 0) {
      printer.text("[");
      element(printer, memRef.aligned(), memRef.offset());
      printer.text("]");
    } else {
      printSlice(printer, memRef, element, 0, memRef.offset());
    }
    printer.text("\n");
  }
  flushOutput();
}

/// Describes an entry point that prints elements.
struct Entry {
  const char *name;
  Kind kind;
  PrintElement element;
  int64_t elementBytes;

  void print(const AnyMemRef *memRef) const {
    if (acceptsMemRefs(name, {{"memref", memRef, elementBytes,
                               MemRefArgument::Use::Read}}))
      printMemRef(kind, *memRef, element);
  }
  void print(int64_t rank, const void *descriptor) const {
    const AnyMemRef memRef = {rank, descriptor};
    print(&memRef);
  }
};

template <typename T>
Entry entryFor(const char *name, Kind kind = Kind::Unranked) {
  return {name, kind, printElement<T>, sizeof(T)};
}

constexpr Entry kBits = {"printMemrefI1", Kind::Unranked, printBit, 1};

} // namespace

// Each can be declared with or without llvm.emit_c_interface.
#define UNRANKED(T)                                                            \
  void _mlir_ciface_printMemref##T(const GantryUnrankedMemRef *memRef) {       \
    entryFor<element::T>("printMemref" #T).print(asAny(memRef));               \
  }                                                                            \
  void printMemref##T(int64_t rank, const void *descriptor) {                  \
    entryFor<element::T>("printMemref" #T).print(rank, descriptor);            \
  }                                                                            \
  void _mlir_ciface_printMemrefShape##T(const GantryUnrankedMemRef *memRef) {  \
    printShape("printMemrefShape" #T, asAny(memRef));                          \
  }                                                                            \
  void printMemrefShape##T(int64_t rank, const void *descriptor) {             \
    const AnyMemRef memRef = {rank, descriptor};                               \
    printShape("printMemrefShape" #T, &memRef);                                \
  }
GANTRY_ELEMENT_TYPES(UNRANKED)

void _mlir_ciface_printMemrefI1(const GantryUnrankedMemRef *memRef) {
  kBits.print(asAny(memRef));
}

void printMemrefI1(int64_t rank, const void *descriptor) {
  kBits.print(rank, descriptor);
}

#define RANKED(name, rank, T)                                                  \
  void _mlir_ciface_printMemref##name(const void *descriptor) {                \
    entryFor<T>("printMemref" #name, Kind::Ranked).print(rank, descriptor);    \
  }
RANKED(0dF32, 0, element::F32)
RANKED(1dF32, 1, element::F32)
RANKED(2dF32, 2, element::F32)
RANKED(3dF32, 3, element::F32)
RANKED(4dF32, 4, element::F32)
RANKED(1dF64, 1, element::F64)
RANKED(1dI8, 1, element::I8)
RANKED(1dI32, 1, element::I32)
RANKED(1dI64, 1, element::I64)
RANKED(1dInd, 1, element::Ind)
RANKED(1dC32, 1, element::C32)
RANKED(1dC64, 1, element::C64)
RANKED(Vector4x4xf32, 2, Vector4x4)
