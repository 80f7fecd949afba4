// The entry points that read and write tensor files.

#include "runtime/sparse/Abi.h"
#include "runtime/sparse/Ordering.h"
#include "runtime/sparse/Reader.h"
#include "runtime/sparse/Writer.h"

#include <cstring>

using namespace gantry;
using namespace gantry::sparse;

namespace {

/// What getTensorFilename gives after an error. It is known by its address, so
/// that a reader or a writer adds no second error.
char noFile[] = "(no file)";

/// Fills the buffers of a COO tensor, and returns whether it is sorted.
bool fillBuffers(Reader &reader, const IndexRef *toLevels,
                 const BytesRef *coordinates, unsigned width,
                 const BytesRef *values, ValueType type) {
  const Entries entries = reader.takeEntries(elements(toLevels), width, type);
  if (entries.size() == 0)
    return true;
  const size_t rank = entries.coordinates.size();
  checkHolds(coordinates, entries.size() * rank);
  checkHolds(values, entries.size());
  for (size_t l = 0; l < rank; ++l)
    entries.coordinates[l].storeStrided(
        coordinates->aligned + (coordinates->offset + l) * width, width, rank);
  const unsigned valueWidth = entries.values.width();
  std::memcpy(values->aligned + values->offset * valueWidth,
              entries.values.data(), entries.size() * valueWidth);
  return sortednessOf(entries) != Sortedness::Unsorted;
}

void clear(const BytesRef *buffer, unsigned width) {
  if (buffer->size != 0)
    std::memset(buffer->aligned + buffer->offset * width, 0,
                elements(buffer).size() * width);
}

/// The program has already been told how many entries there are, so after an
/// error it gets that many zeros at the origin.
bool readToBuffers(Reader &reader, const IndexRef *toLevels,
                   const BytesRef *coordinates, unsigned width,
                   const BytesRef *values, ValueType type) {
  return reader.hasGivenUp() ||
         orElse(
             [&] {
               return fillBuffers(reader, toLevels, coordinates, width, values,
                                  type);
             },
             [&] {
               clear(coordinates, width);
               clear(values, traitsOf(type).width);
               return true;
             });
}

/// A writer that could not be made is null.
template <typename Body>
void write(Writer *writer, Body body) {
  if (writer && !writer->hasGivenUp)
    orElse(body, [&] { writer->hasGivenUp = true; });
}

} // namespace

GANTRY_EXPORT char *getTensorFilename(uint64_t id) {
  return orElse(
      [&] {
        const std::string variable = concat("TENSOR", id);
        const char *path = environmentValue(variable.c_str());
        if (!path)
          fail("the environment variable ", variable,
               " is not set; set it to the path of the tensor file");
        return const_cast<char *>(path);
      },
      [] { return noFile; });
}

GANTRY_EXPORT Reader *_mlir_ciface_createCheckedSparseTensorReader(
    const char *path, const IndexRef *shape, ValueType type) {
  const auto standIn = [&] { return new Reader(elements(shape)); };
  return orElse(
      [&] {
        return path == noFile
                   ? standIn()
                   : new Reader(Reader::open(path, elements(shape), type));
      },
      standIn);
}

GANTRY_EXPORT void _mlir_ciface_getSparseTensorReaderDimSizes(IndexRef *result,
                                                              Reader *reader) {
  *result = viewOf(reader->sizes().data(), reader->sizes().size());
}

GANTRY_EXPORT uint64_t getSparseTensorReaderNSE(Reader *reader) {
  return orElse([&] { return reader->entryCount(); },
                [&] {
                  reader->giveUp();
                  return reader->entryCount();
                });
}

GANTRY_EXPORT void delSparseTensorReader(Reader *reader) { delete reader; }

GANTRY_EXPORT Writer *createSparseTensorWriter(const char *path) {
  return orElse([&] { return path == noFile ? nullptr : new Writer(path); },
                []() -> Writer * { return nullptr; });
}

GANTRY_EXPORT void _mlir_ciface_outSparseTensorWriterMetaData(
    Writer *writer, uint64_t rank, uint64_t entries, const IndexRef *sizes) {
  write(writer,
        [&] { writer->writeHeader(entries, firstElements(sizes, rank)); });
}

GANTRY_EXPORT void delSparseTensorWriter(Writer *writer) {
  write(writer, [&] { writer->close(); });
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
    write(writer, [&] {                                                        \
      writer->writeEntry(firstElements(coordinates, rank), *value->data());    \
    });                                                                        \
  }
GANTRY_VALUE_TYPES(PER_VALUE_TYPE)
