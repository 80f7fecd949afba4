// Reads the lines that hold entries. A line in the usual form is read in one
// pass. Any other, and so any faulty one, is split into fields.

#include "runtime/sparse/EntryParser.h"

#include "runtime/sparse/Digits.h"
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

/// What the stock library's cast of a double gives on x86-64.
int64_t truncateLikeStock(double value, unsigned width) {
  const double bound = width == 8 ? 0x1p63 : 0x1p31;
  return static_cast<int64_t>(std::abs(value) < bound ? value : -bound);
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
    : header(header), type(type), compat(settings().compat),
      bounds(header.sizes),
      blankRow(header.indexFields() + wideWidth(type.domain) / 8) {
  bounds.resize(header.indexFields());
  if (!header.count)
    std::ranges::replace(bounds, 0, kMostCount);
  if (header.valueFields == 0) {
    blankRow[bounds.size()] = readValue("1");
    if (compat) // The stock library makes a complex pattern 1+1i.
      blankRow.back() = readValue("1");
  }
}

bool EntryParser::isForbiddenDiagonal(const uint64_t *row) const {
  return header.symmetry == Symmetry::SkewSymmetric && !header.isArray &&
         row[0] == row[1] &&
         !isZero(type.domain, reinterpret_cast<const char *>(row + 2));
}

/// Returns the end of the value, or null.
[[gnu::always_inline]] inline const char *
EntryParser::readUsualValue(const char *at, const char *end,
                            uint64_t &word) const {
  if (type.domain == Domain::Integer) {
    int64_t number = 0;
    const auto [after, error] = std::from_chars(at, end, number);
    word = number;
    // The stock library reads through a double, which rounds large numbers.
    const bool usual =
        error == std::errc() &&
        (compat ? number == int32_t(number) : fitsInteger(number, type.width));
    return usual ? after : nullptr;
  }
  double number = 0;
  const char *after = readShortDecimal(at, number);
  if (!after) {
    const auto result = std::from_chars(at, end, number);
    after = result.ec == std::errc() ? result.ptr : nullptr;
  }
  word = std::bit_cast<uint64_t>(number);
  return after;
}

/// Takes valid numbers between blanks. Returns the line's ending, or null.
[[gnu::always_inline]] inline const char *
EntryParser::readUsualLine(const char *at, const char *end,
                           uint64_t *__restrict row) const {
  const auto endsField = [](const char *after) {
    return isBlank(*after) || isLineEnd(*after);
  };
  uint64_t *word = row;
  for (const uint64_t bound : bounds) {
    const char *start = skipBlanks(at);
    uint64_t index = 0;
    at = readDigits(start, index);
    if (index - 1 >= bound || at - start > kSafeDigits || !endsField(at))
      return nullptr;
    *word++ = index - 1;
    at += isBlank(*at);
  }
  for (size_t part = 0; part < header.valueFields; ++part) {
    at = readUsualValue(skipBlanks(at), end, *word++);
    if (!at || !endsField(at))
      return nullptr;
  }
  at = skipBlanks(at);
  return isLineEnd(*at) && !isForbiddenDiagonal(row) ? at : nullptr;
}

uint64_t EntryParser::readValue(std::string_view field) const {
  if (type.domain != Domain::Integer)
    return std::bit_cast<uint64_t>(compat ? parseRealPrefix(field)
                                          : parseReal(field));
  return compat ? truncateLikeStock(parseRealPrefix(field), type.width)
                : parseInteger(field, type);
}

void EntryParser::readFields(uint64_t *row) {
  const size_t indices = bounds.size();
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
    row[d] = index - 1;
  }
  for (size_t i = indices; i < wanted; ++i)
    row[i] = readValue(fields[i]);
  if (isForbiddenDiagonal(row))
    fail("a skew-symmetric matrix has only zeros on its diagonal");
}

void EntryParser::readLines(std::string_view block, uint64_t room) {
  const size_t stride = blankRow.size();
  for (const char *at = block.begin(); at < block.end();
       at = skipLineEnd(at), ++lines) {
    if (count * stride == rows.size())
      rows.insert(rows.end(), blankRow.begin(), blankRow.end());
    uint64_t *row = &rows[count * stride];
    const bool isFull = count == room;
    if (const char *ending =
            isFull ? nullptr : readUsualLine(at, block.end(), row)) {
      at = ending;
      ++count;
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
    readFields(row);
    ++count;
  }
}

void EntryParser::parse(std::string_view block, uint64_t room) {
  count = lines = 0;
  fault.clear();
  try {
    readLines(block, room);
  } catch (const Error &error) {
    fault = error.what();
  }
}

void EntryParser::appendTo(Entries &entries) const {
  const uint64_t held = entries.size();
  const size_t stride = blankRow.size();
  const uint64_t *first = rows.data();
  const auto copy = [&]<typename T>(std::span<T> all) {
    const std::span added = all.subspan(held);
    for (size_t i = 0; i < added.size(); ++i)
      std::memcpy(&added[i], first + i * stride, sizeof(T));
  };
  if (count == 0)
    return;
  for (Column &column : entries.coordinates) {
    column.growTo(held + count);
    column.visit(copy);
    ++first;
  }
  entries.values.growTo(held + count);
  withElement(entries.values.width(),
              [&]<typename T>(T) { copy(entries.values.as<T>()); });
}

} // namespace gantry::sparse
