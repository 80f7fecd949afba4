// Splits the table of buffer names into its fields.

#include "cpu/exec/common/BufferNames.h"

#include "runtime/support/Text.h"

#include <iterator>
#include <sstream>

namespace gantry::cpu {

int64_t NamedBuffer::bytes() const {
  int64_t total = elementBytes;
  for (const int64_t size : sizes)
    total *= size;
  return total;
}

std::string NamedBuffer::elementAt(int64_t offset) const {
  std::vector<int64_t> indices(sizes.size());
  offset /= elementBytes;
  for (size_t i = sizes.size(); i-- != 0; offset /= sizes[i])
    indices[i] = offset % sizes[i];
  return concat(name, '[', join(indices, ", "), "] of ", type);
}

BufferNames readBufferNames(std::string_view table) {
  BufferNames all;
  std::istringstream rows((std::string(table)));
  for (std::string key, rest;
       std::getline(rows, key, '\t') && std::getline(rows, rest);) {
    std::istringstream fields(rest);
    NamedBuffer &buffer = all[key];
    std::getline(fields, buffer.name, '\t');
    std::getline(fields, buffer.type, '\t');
    fields >> buffer.dynamicOffset >> buffer.elementBytes;
    buffer.sizes.assign(std::istream_iterator<int64_t>(fields), {});
  }
  return all;
}

} // namespace gantry::cpu
