// Writes the table that runtime/trace/EngineChecks.h describes.

#include "engine/lowering/checks/BufferNames.h"

#include "engine/lowering/checks/Accesses.h"
#include "runtime/support/Text.h"
#include "runtime/trace/EngineChecks.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

#include <map>

using namespace mlir;

namespace gantry::engine {
namespace {

/// Returns the fields that follow the line, or nothing if the buffer cannot be
/// described.
std::string rowOf(Operation *op) {
  const std::optional<AccessMark> mark = markOf(op);
  if (!mark || !mark->wholeType)
    return "";
  const Type element = mark->wholeType.getElementType();
  if (!element.isIntOrIndexOrFloat() && !isa<VectorType, ComplexType>(element))
    return "";
  // Elements of any other size are padded.
  const uint64_t bytes = DataLayout::closest(op).getTypeSize(element);
  if (!llvm::isPowerOf2_64(bytes))
    return "";
  return concat(mark->wholeName.str(), '\t',
                spellShape(mark->wholeType, /*isTensor=*/false), '\t',
                mark->dynamicOffset, ' ', bytes, ' ',
                gantry::join(mark->wholeType.getShape(), " "));
}

} // namespace

void addBufferNames(gpu::GPUModuleOp kernels) {
  // A line whose operations use different buffers gets an empty row.
  std::map<std::string, std::string> rows;
  kernels.walk([&](Operation *op) {
    if (op->getNumRegions() != 0
            ? !accessedBuffer(op)
            : isMemoryEffectFree(op) || op->getNumOperands() == 0)
      return;
    const std::string row = rowOf(op);
    if (std::string &known = rows.emplace(placeOf(op), row).first->second;
        known != row)
      known.clear();
  });
  std::string table;
  for (const auto &[place, row] : rows)
    if (!place.empty() && !row.empty() &&
        place.find_first_of("\t\n") == std::string::npos)
      table += concat(place, '\t', row, '\n');
  addText(kernels, kBufferNamesGlobal, table);
}

void addText(gpu::GPUModuleOp kernels, StringRef name, StringRef text) {
  if (text.empty() || kernels.lookupSymbol(name))
    return;
  auto b = OpBuilder::atBlockBegin(kernels.getBody());
  LLVM::GlobalOp::create(b, kernels.getLoc(),
                         LLVM::LLVMArrayType::get(b.getI8Type(), text.size()),
                         /*isConstant=*/true, LLVM::Linkage::External, name,
                         b.getStringAttr(text), /*alignment=*/0, kGlobalSpace);
}

} // namespace gantry::engine
