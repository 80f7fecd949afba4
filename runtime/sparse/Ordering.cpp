// Sorts entries of any rank with a sort of plain integers.
//
// The coordinates of an entry are read as one long number, which is cut into
// digits. A word holds one digit above the index of its entry. Most tensors
// have a single digit; with more, each run of ties is sorted by the next.

#include "runtime/sparse/Ordering.h"

#include "runtime/support/VectorSort.h"

#include <algorithm>
#include <numeric>

namespace gantry::sparse {
namespace {

class DigitSorter {
public:
  explicit DigitSorter(const Entries &entries)
      : indexBits(std::bit_width(entries.size())),
        indexMask((uint64_t(1) << indexBits) - 1), digits(1) {
    int room = kWordBits - indexBits;
    for (const Column &column : entries.coordinates) {
      for (int left = std::bit_width(column.greatest()); left > 0;) {
        if (room == 0) {
          digits.emplace_back();
          room = kWordBits - indexBits;
        }
        const int bits = std::min(left, room);
        left -= bits;
        room -= bits;
        digits.back().push_back(
            {&column, left, (uint64_t(1) << bits) - 1, indexBits + room});
      }
    }
  }

  /// Sorts indices by the digits from `digit` on. Returns whether any tie.
  bool sort(std::span<int64_t> words, size_t digit = 0) const {
    if (digit == digits.size())
      return true;
    for (const Field &field : digits[digit])
      insert(field, words);
    vectorSort(words);

    bool ties = false;
    for (size_t start = 0, end = 0; start < words.size(); start = end) {
      const int64_t value = words[start] >> indexBits;
      for (; end < words.size() && words[end] >> indexBits == value; ++end)
        words[end] &= indexMask;
      if (end - start > 1)
        ties |= sort(words.subspan(start, end - start), digit + 1);
    }
    return ties;
  }

private:
  static constexpr int kWordBits = 63;

  /// Some bits of a coordinate, and their place in a word.
  struct Field {
    const Column *column;
    int from;
    uint64_t mask;
    int to;
  };

  void insert(Field field, std::span<int64_t> words) const {
    field.column->visit([field, words, mask = indexMask](auto numbers) {
      for (int64_t &word : words)
        word |= (uint64_t(numbers[word & mask]) >> field.from & field.mask)
                << field.to;
    });
  }

  int indexBits;
  uint64_t indexMask;
  std::vector<std::vector<Field>> digits;
};

/// Lets one column decide the steps that earlier columns left at 0.
template <typename T>
void refineSteps(int32_t *__restrict steps, const T *numbers, uint64_t count) {
  for (uint64_t i = 0; i < count; ++i) {
    const int32_t step =
        (numbers[i + 1] > numbers[i]) - (numbers[i + 1] < numbers[i]);
    steps[i] += steps[i] == 0 ? step : 0;
  }
}

} // namespace

Sortedness sortednessOf(const Entries &entries) {
  constexpr uint64_t chunk = 1024;
  int32_t least = 1;
  for (uint64_t start = 1; start < entries.size() && least >= 0;
       start += chunk) {
    // The sign of each step from one entry to the next.
    int32_t steps[chunk] = {};
    const uint64_t count = std::min(chunk, entries.size() - start);
    for (const Column &column : entries.coordinates) {
      column.visit(
          [&](auto all) { refineSteps(steps, &all[start - 1], count); });
    }
    for (uint64_t i = 0; i < count; ++i)
      least = std::min(least, steps[i]);
  }
  return static_cast<Sortedness>(least + 1);
}

Ordering stableOrdering(const Entries &entries) {
  Ordering ordering;
  ordering.column.growTo(entries.size());
  const std::span<int64_t> indices = ordering.indices();
  std::iota(indices.begin(), indices.end(), 0);
  ordering.hasDuplicates = DigitSorter(entries).sort(indices);
  return ordering;
}

void sortLikeStock(Entries &entries) {
  if (sortednessOf(entries) == Sortedness::Sorted)
    return;
  const Ordering ordering = stableOrdering(entries);
  const std::span<int64_t> indices = ordering.indices();
  if (ordering.hasDuplicates) {
    // What std::sort does with ties depends only on the order of the keys.
    std::vector<int64_t> ranks(indices.size());
    for (size_t i = 1; i < indices.size(); ++i)
      ranks[indices[i]] =
          ranks[indices[i - 1]] +
          !entries.haveSameCoordinates(indices[i - 1], indices[i]);
    std::iota(indices.begin(), indices.end(), 0);
    std::sort(indices.begin(), indices.end(),
              [&](int64_t a, int64_t b) { return ranks[a] < ranks[b]; });
  }
  entries.gather(indices);
}

} // namespace gantry::sparse
