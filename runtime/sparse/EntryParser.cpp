// Reads the lines that hold entries. A line in the usual form is read in one
// pass. Any other, and so any faulty one, is split into fields.

#include "runtime/sparse/EntryParser.h"

#include "runtime/sparse/Values.h"
#include "runtime/support/Settings.h"

#include <charconv>
#include <cmath>

namespace gantry::sparse {
namespace {

bool isBlank(char c) { return c == ' ' || c == '\t'; }

const char *skipBlanks(const char *at) {
  while (isBlank(*at))
    ++at;
  return at;
}

/// Reads up to 16 digits, and 0 if there are none. The first eight are taken in
/// one step, since a loop would mispredict wherever lengths vary.
const char *readDigits(const char *at, uint64_t &number) {
  constexpr uint64_t ones = 0x0101'0101'0101'0101;
  uint64_t word;
  std::memcpy(&word, at, sizeof word);
  word ^= '0' * ones;
  const int length =
      std::countr_zero((word | (word + 6 * ones)) & 0xf0 * ones) / 8;
  word = length == 0 ? 0 : word << (64 - 8 * length);
  word = (word * 10 + (word >> 8)) & 0x00ff'00ff'00ff'00ff;
  word = (word * 100 + (word >> 16)) & 0x0000'ffff'0000'ffff;
  number = uint32_t(word * 10'000 + (word >> 32));
  at += length;
  if (length == 8)
    for (const char *most = at + 8; at < most && *at >= '0' && *at <= '9'; ++at)
      number = 10 * number + (*at - '0');
  return at;
}

/// What the stock library's cast of a double gives on x86-64.
int64_t truncateLikeStock(double value, unsigned width) {
  const double bound = width == 8 ? 0x1p63 : 0x1p31;
  return static_cast<int64_t>(std::abs(value) < bound ? value : -bound);
}

template <typename T>
void setPart(char *value, size_t part, T number) {
  std::memcpy(value + part * sizeof number, &number, sizeof number);
}

} // namespace

Entries entriesFor(const Header &header, Domain domain) {
  Entries entries{{}, Column(wideWidth(domain))};
  for (const uint64_t size :
       std::span(header.sizes).first(header.indexFields()))
    entries.coordinates.emplace_back(size - 1 <= UINT32_MAX ? 4 : 8);
  return entries;
}

EntryParser::EntryParser(const Header &header, const ValueTraits &type)
    : entries(entriesFor(header, type.domain)), header(header), type(type),
      compat(settings().compat), bounds(header.sizes),
      coordinates(header.indexFields()) {
  if (!header.count)
    std::ranges::replace(bounds, 0, kMostCount);
  if (header.valueFields != 0)
    return;
  readValue("1", 0);
  if (compat && type.domain == Domain::Complex)
    readValue("1", 1);
}

bool EntryParser::isForbiddenDiagonal() const {
  return header.symmetry == Symmetry::SkewSymmetric && !header.isArray &&
         coordinates[0] == coordinates[1] && !isZero(type.domain, value);
}

/// Returns the end of the value, or null.
const char *EntryParser::readUsualValue(const char *at, const char *end,
                                        size_t part) {
  if (type.domain != Domain::Integer) {
    double number;
    const auto result = std::from_chars(at, end, number);
    if (result.ec != std::errc())
      return nullptr;
    setPart(value, part, number);
    return result.ptr;
  }
  int64_t number = 0;
  const auto result = std::from_chars(at, end, number);
  setPart(value, part, number);
  const bool usual =
      result.ec == std::errc() && fitsInteger(number, type.width) && !compat;
  return usual ? result.ptr : nullptr;
}

/// Takes valid numbers between blanks. Returns the line's ending, or null.
const char *EntryParser::readUsualLine(const char *at, const char *end) {
  at = skipBlanks(at);
  for (size_t d = 0; d < coordinates.size(); ++d) {
    uint64_t index;
    at = readDigits(at, index);
    if (index - 1 >= bounds[d] || !(isBlank(*at) || isLineEnd(*at)))
      return nullptr;
    coordinates[d] = index - 1;
    at = skipBlanks(at);
  }
  for (size_t part = 0; part < header.valueFields; ++part) {
    at = readUsualValue(at, end, part);
    if (!at || !(isLineEnd(*at) || isBlank(*at)))
      return nullptr;
    at = skipBlanks(at);
  }
  return isLineEnd(*at) && !isForbiddenDiagonal() ? at : nullptr;
}

void EntryParser::readValue(std::string_view field, size_t part) {
  if (type.domain != Domain::Integer)
    setPart(value, part, compat ? parseRealPrefix(field) : parseReal(field));
  else if (compat)
    setPart(value, part, truncateLikeStock(parseRealPrefix(field), type.width));
  else
    setPart(value, part, parseInteger(field, type));
}

void EntryParser::readFields() {
  const size_t indices = coordinates.size();
  const size_t wanted = indices + header.valueFields;
  if (compat && fields.size() >= indices && header.count)
    fields.resize(wanted); // Missing values read as 0.
  if (fields.size() != wanted) {
    for (const std::string_view field : fields)
      parseReal(field); // A field that is no number is the likelier cause.
    constexpr const char *values[] = {"no value", "a value",
                                      "a real and an imaginary part"};
    fail("expected ", indices, indices == 1 ? " index and " : " indices and ",
         values[header.valueFields], ", found ", fields.size(),
         fields.size() == 1 ? " number" : " numbers");
  }

  for (size_t d = 0; d < indices; ++d) {
    const uint64_t index = parseCount(fields[d], "index");
    if (index == 0)
      fail("index 0 is not allowed; indices start at 1");
    if (index > bounds[d])
      fail("index ", index, " in field ", d + 1, " is beyond the size, ",
           bounds[d]);
    coordinates[d] = index - 1;
  }
  for (size_t part = 0; part < header.valueFields; ++part)
    readValue(fields[indices + part], part);
  if (isForbiddenDiagonal())
    fail("a skew-symmetric matrix has only zeros on its diagonal");
}

void EntryParser::pushEntry() {
  for (size_t d = 0; d < coordinates.size(); ++d)
    entries.coordinates[d].push(coordinates[d]);
  if (type.domain == Domain::Complex)
    std::memcpy(entries.values.extend(), value, 16);
  else
    std::memcpy(entries.values.extend(), value, 8);
}

void EntryParser::parse(std::string_view block, uint64_t room) {
  for (Column &column : entries.coordinates)
    column.truncate(0);
  entries.values.truncate(0);
  lines = 0;
  fault.clear();

  try {
    for (const char *at = block.begin(); at < block.end();
         at = skipLineEnd(at), ++lines) {
      const bool isFull = entries.size() == room;
      if (const char *ending =
              isFull ? nullptr : readUsualLine(at, block.end())) {
        at = ending;
        pushEntry();
        continue;
      }
      const char *start =
          std::exchange(at, std::find_if(at, block.end(), isLineEnd));
      splitFields({start, at}, fields);
      if (fields.empty() || (isFull && compat))
        continue;
      if (isFull)
        fail("the file goes on after the ", header.count.value_or(room),
             " entries that its header promises");
      readFields();
      pushEntry();
    }
  } catch (const Error &error) {
    fault = error.what();
  }
}

} // namespace gantry::sparse
