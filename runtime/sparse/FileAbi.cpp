// The entry points that read and write tensor files.

#include "runtime/sparse/Abi.h"
#include "runtime/sparse/Ordering.h"
#include "runtime/sparse/Reader.h"
#include "runtime/sparse/Writer.h"

#include <cstring>

using namespace gantry;
using namespace gantry::sparse;

namespace {

/// Fills the buffers of a COO tensor, and returns whether it is sorted.
bool readToBuffers(Reader &reader, const IndexRef *toLevels,
                   const BytesRef *coordinates, unsigned width,
                   const BytesRef *values, ValueType type) {
  return orStop([&] {
    const Entries entries = reader.takeEntries(elements(toLevels), width, type);
    if (entries.size() == 0)
      return true;
    const size_t rank = entries.coordinates.size();
    checkHolds(coordinates, entries.size() * rank);
    checkHolds(values, entries.size());
    for (size_t l = 0; l < rank; ++l)
      entries.coordinates[l].storeStrided(coordinates->aligned +
                                              (coordinates->offset + l) * width,
                                          width, rank);
    const unsigned valueWidth = entries.values.width();
    std::memcpy(values->aligned + values->offset * valueWidth,
                entries.values.data(), entries.size() * valueWidth);
    return sortednessOf(entries) != Sortedness::Unsorted;
  });
}

} // namespace

GANTRY_EXPORT char *getTensorFilename(uint64_t id) {
  return orStop([&] {
    const std::string variable = concat("TENSOR", id);
    const char *path = environmentValue(variable.c_str());
    if (!path)
      fail("the environment variable ", variable,
           " is not set; set it to the path of the tensor file");
    return const_cast<char *>(path);
  });
}

GANTRY_EXPORT Reader *_mlir_ciface_createCheckedSparseTensorReader(
    const char *path, const IndexRef *shape, ValueType type) {
  return orStop(
      [&] { return new Reader(Reader::open(path, elements(shape), type)); });
}

GANTRY_EXPORT void _mlir_ciface_getSparseTensorReaderDimSizes(IndexRef *result,
                                                              Reader *reader) {
  *result = viewOf(reader->sizes().data(), reader->sizes().size());
}

GANTRY_EXPORT uint64_t getSparseTensorReaderNSE(Reader *reader) {
  return orStop([&] { return reader->entryCount(); });
}

GANTRY_EXPORT void delSparseTensorReader(Reader *reader) { delete reader; }

GANTRY_EXPORT Writer *createSparseTensorWriter(const char *path) {
  return orStop([&] { return new Writer(path); });
}

GANTRY_EXPORT void _mlir_ciface_outSparseTensorWriterMetaData(
    Writer *writer, uint64_t rank, uint64_t entries, const IndexRef *sizes) {
  orStop([&] { writer->writeHeader(entries, firstElements(sizes, rank)); });
}

GANTRY_EXPORT void delSparseTensorWriter(Writer *writer) {
  orStop([&] { writer->close(); });
  delete writer;
}

#define READ_TO_BUFFERS(suffix, width, T)                                      \
  GANTRY_EXPORT bool                                                           \
  _mlir_ciface_getSparseTensorReaderReadToBuffers##suffix##T(                  \
      Reader *reader, const IndexRef *toLevels, const IndexRef *,              \
      const BytesRef *coordinates, const BytesRef *values) {                   \
    return readToBuffers(*reader, toLevels, coordinates, width, values,        \
                         ValueType::T);                                        \
  }

#define PER_VALUE_TYPE(T)                                                      \
  GANTRY_OVERHEAD_TYPES(READ_TO_BUFFERS, T)                                    \
  GANTRY_EXPORT void _mlir_ciface_outSparseTensorWriterNext##T(                \
      Writer *writer, uint64_t rank, const IndexRef *coordinates,              \
      const MemRef0d<element::T> *value) {                                     \
    orStop([&] {                                                               \
      writer->writeEntry(firstElements(coordinates, rank), *value->data());    \
    });                                                                        \
  }
GANTRY_VALUE_TYPES(PER_VALUE_TYPE)
