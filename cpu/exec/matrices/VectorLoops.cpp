// Implements the inner loops of TensorCore with Highway, which includes this
// file once for each instruction set.
//
// Each vector holds neighbouring lines of a matrix. Any sum can be made in
// double, in which a product, its alignment and the sum of a block are all
// exact, and in which infinities and NaNs take care of themselves. Sums to f32
// of numbers of ordinary size are made in 32-bit lanes, which is twice as fast.

#include "cpu/abi/Ptx.h"
#include "cpu/exec/matrices/TensorCore.h"

#include <algorithm>
#include <bit>

// Debian has no static Highway library, so TensorCore::versions picks the
// target.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/exec/matrices/VectorLoops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gantry::cpu::ptx::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// A tile has eight lines, so no vector is longer than that.
constexpr unsigned kTileLines = 8;
constexpr hn::CappedTag<int32_t, kTileLines> kWords;
constexpr hn::RebindToUnsigned<decltype(kWords)> kUnsigned;
constexpr hn::RebindToFloat<decltype(kWords)> kFloats;
constexpr hn::CappedTag<double, kTileLines> kDoubles;
constexpr hn::RebindToSigned<decltype(kDoubles)> kLongs;
constexpr hn::Rebind<float, decltype(kDoubles)> kNarrowed;

using Words = hn::Vec<decltype(kWords)>;
using Floats = hn::Vec<decltype(kFloats)>;
using Doubles = hn::Vec<decltype(kDoubles)>;

constexpr double twoTo(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(1023 + exponent) << 52);
}

HWY_INLINE Words word(int32_t bits) { return hn::Set(kWords, bits); }

HWY_INLINE Words shiftDown(Words bits, int places) {
  return hn::BitCast(kWords,
                     hn::ShiftRightSame(hn::BitCast(kUnsigned, bits), places));
}

/// Decodes the small float at the top of each word. The magnitudes from
/// `Special` up are infinities or NaNs.
template <int Bits, int FractionBits, int Special>
HWY_INLINE Floats decodeSmall(Words top) {
  constexpr int bias = (1 << (Bits - 2 - FractionBits)) - 1;
  const Words size = hn::ShiftRight<32 - Bits>(hn::And(top, word(INT32_MAX)));
  const Words normal = hn::Or(
      hn::Add(hn::ShiftLeft<23 - FractionBits>(size), word((127 - bias) << 23)),
      hn::IfThenElseZero(hn::Gt(size, word(Special - 1)), word(0x7f800000)));
  const Words subnormal = hn::BitCast(
      kWords, hn::Mul(hn::ConvertTo(kFloats, size),
                      hn::Set(kFloats, twoTo(1 - bias - FractionBits))));
  return hn::BitCast(
      kFloats, hn::Or(hn::IfThenElse(hn::Lt(size, word(1 << FractionBits)),
                                     subnormal, normal),
                      hn::And(top, word(INT32_MIN))));
}

/// Decodes the element of `bits` bits at the top of each word.
template <DataType::Kind Kind>
HWY_INLINE Floats decode(Words top, int bits) {
  if constexpr (Kind == DataType::Float)
    return bits == 16 ? decodeSmall<16, 10, 0x7c00>(top)
                      : hn::BitCast(kFloats, top);
  else if constexpr (Kind == DataType::E4m3)
    return decodeSmall<8, 3, 0x7f>(top);
  else if constexpr (Kind == DataType::E5m2)
    return decodeSmall<8, 2, 0x7c>(top);
  else if constexpr (Kind == DataType::Bfloat || Kind == DataType::Tf32)
    return hn::BitCast(
        kFloats, hn::And(top, word(Kind == DataType::Tf32 ? -8192 : -65536)));
  else if constexpr (Kind == DataType::Signed)
    return hn::ConvertTo(kFloats, hn::ShiftRightSame(top, 32 - bits));
  else
    return hn::ConvertTo(kFloats, shiftDown(top, 32 - bits));
}

/// Walks a fragment's registers in order, as Fragment::placeOf does, but with
/// no division.
class RegisterWalk {
public:
  explicit RegisterWalk(const Fragment &fragment)
      : perRegister(32U >> std::countr_zero(fragment.type.bits)),
        run(fragment.role == Fragment::Accumulator ? 2 : perRegister),
        lines(fragment.lines), length(fragment.length),
        goesAlongFirst(fragment.role == Fragment::B) {}

  bool isDone() const { return line == lines || along == length; }

  /// Returns the index in the matrix of an element of the current register, in
  /// the lane that is `member` of the first four.
  size_t indexOf(unsigned member, unsigned element) const {
    return size_t{along + member * run + within + element} * lines + line;
  }

  void next() {
    if (within += perRegister; within < run)
      return;
    within = 0;
    if (goesAlongFirst) {
      along = along + 4 * run == length ? 0 : along + 4 * run;
      line += along == 0 ? kTileLines : 0;
    } else {
      line = line + kTileLines == lines ? 0 : line + kTileLines;
      along += line == 0 ? 4 * run : 0;
    }
  }

  const unsigned perRegister;

private:
  const unsigned run, lines, length;
  const bool goesAlongFirst;
  unsigned line = 0, along = 0, within = 0;
};

template <DataType::Kind Kind>
void unpackAs(const Fragment &fragment, const uint32_t *words, float *matrix) {
  const int bits = fragment.type.bits;
  const auto *next = reinterpret_cast<const int32_t *>(words);
  for (RegisterWalk walk(fragment); !walk.isDone(); walk.next())
    for (size_t line = 0; line < kTileLines; line += hn::Lanes(kWords)) {
      Words members[4];
      hn::LoadInterleaved4(kWords, next, members[0], members[1], members[2],
                           members[3]);
      next += 4 * hn::Lanes(kWords);
      for (unsigned i = 0; i < walk.perRegister; ++i)
        for (unsigned member = 0; member < 4; ++member)
          hn::StoreU(decode<Kind>(hn::ShiftLeftSame(members[member],
                                                    32 - (i + 1) * bits),
                                  bits),
                     kFloats, matrix + walk.indexOf(member, i) + line);
    }
}

void unpack(const Fragment &fragment, const uint32_t *words, float *matrix) {
  switch (fragment.type.kind) {
  case DataType::Float:
    return unpackAs<DataType::Float>(fragment, words, matrix);
  case DataType::Bfloat:
    return unpackAs<DataType::Bfloat>(fragment, words, matrix);
  case DataType::Tf32:
    return unpackAs<DataType::Tf32>(fragment, words, matrix);
  case DataType::E4m3:
    return unpackAs<DataType::E4m3>(fragment, words, matrix);
  case DataType::E5m2:
    return unpackAs<DataType::E5m2>(fragment, words, matrix);
  case DataType::Signed:
    return unpackAs<DataType::Signed>(fragment, words, matrix);
  default:
    return unpackAs<DataType::Unsigned>(fragment, words, matrix);
  }
}

/// Returns the bits of numbers as f32, or as f16. A NaN gets all but the sign.
HWY_INLINE Words encode(const float *numbers, bool isHalf) {
  const Words bits = hn::BitCast(kWords, hn::LoadU(kFloats, numbers));
  const Words size = hn::And(bits, word(INT32_MAX));
  const auto isNan = hn::Gt(size, word(0x7f800000));
  if (!isHalf)
    return hn::IfThenElse(isNan, word(INT32_MAX), bits);
  const Words normal =
      hn::Min(hn::Sub(hn::ShiftRight<13>(size), word(112 << 10)), word(0x7c00));
  // Beside one half, a float's last place is that of a subnormal f16.
  const Words subnormal =
      hn::And(hn::BitCast(kWords, hn::Add(hn::BitCast(kFloats, size),
                                          hn::Set(kFloats, 0.5F))),
              word(0x3ff));
  return hn::IfThenElse(
      isNan, word(0x7fff),
      hn::Or(hn::IfThenElse(hn::Lt(size, word(113 << 23)), subnormal, normal),
             hn::And(hn::ShiftRight<16>(bits), word(0x8000))));
}

void pack(const Fragment &fragment, const float *matrix, uint32_t *words) {
  const bool isHalf = fragment.type == kF16;
  auto *next = reinterpret_cast<int32_t *>(words);
  for (RegisterWalk walk(fragment); !walk.isDone(); walk.next())
    for (size_t line = 0; line < kTileLines; line += hn::Lanes(kWords)) {
      Words members[4];
      for (unsigned member = 0; member < 4; ++member) {
        Words &own = members[member];
        own = encode(matrix + walk.indexOf(member, 0) + line, isHalf);
        if (isHalf)
          own =
              hn::Or(own, hn::ShiftLeft<16>(encode(
                              matrix + walk.indexOf(member, 1) + line, true)));
      }
      hn::StoreInterleaved4(members[0], members[1], members[2], members[3],
                            kWords, next);
      next += 4 * hn::Lanes(kWords);
    }
}

HWY_INLINE Doubles number(double value) { return hn::Set(kDoubles, value); }

/// Returns two to the exponent of each number, and at least `least`.
HWY_INLINE Doubles powerOf(Doubles numbers, Doubles least) {
  const auto field = hn::Set(kLongs, int64_t{0x7ff} << 52);
  return hn::Max(hn::And(numbers, hn::BitCast(kDoubles, field)), least);
}

/// Likewise, except that a zero gives zero, and so takes no part in alignment.
HWY_INLINE Doubles powerOfTerm(Doubles numbers, Doubles least) {
  return hn::IfThenZeroElse(hn::Eq(numbers, number(0)),
                            powerOf(numbers, least));
}

/// Returns 2^bits / power, for a power of two, by subtracting exponents.
HWY_INLINE Doubles over(int bits, Doubles power) {
  return hn::BitCast(kDoubles,
                     hn::Sub(hn::Set(kLongs, (int64_t{2046} + bits) << 52),
                             hn::BitCast(kLongs, power)));
}

/// A factor's elements, and beside them what powerOfTerm gives for each.
struct Factor {
  const double *values, *powers;
  size_t lines;
};

/// Takes `2 * count` doubles from `room`.
HWY_INLINE Factor widen(const float *matrix, size_t lines, size_t count,
                        int leastExponent, double *room) {
  for (size_t i = 0; i < count; i += hn::Lanes(kDoubles)) {
    const Doubles values =
        hn::PromoteTo(kDoubles, hn::LoadU(kNarrowed, matrix + i));
    hn::Store(values, kDoubles, room + i);
    hn::Store(powerOfTerm(values, number(twoTo(leastExponent))), kDoubles,
              room + count + i);
  }
  return {room, room + count, lines};
}

/// Rounds the exact sum of a block to the accumulator's type.
HWY_INLINE Doubles narrow(const Summation &rule, Doubles sum, Doubles least) {
  const Doubles power = hn::Min(powerOf(sum, least), number(0x1p200));
  const Doubles steps = hn::Mul(sum, over(rule.keptBits, power));
  // Scaling the type's range up to a double's makes too large a sum infinite.
  const int spare = 1024 - (rule.isHalf ? 16 : 128);
  const Doubles scaled =
      hn::Mul(hn::Mul(rule.isHalf ? hn::Round(steps) : hn::Trunc(steps), power),
              number(twoTo(spare - rule.keptBits)));
  return hn::Mul(scaled, number(twoTo(-spare)));
}

/// This many columns are summed together, to hide the latency of additions.
constexpr size_t kColumns = 4;

/// Adds the steps from `first` up to `end` along K to the sums of one vector of
/// rows and kColumns columns, with which `a` and `b` begin.
HWY_INLINE void addBlock(const Summation &rule, Factor a, Factor b,
                         size_t first, size_t end, Doubles (&sums)[kColumns]) {
  const Doubles least = number(twoTo(rule.isHalf ? -14 : -126));
  Doubles largest[kColumns], scales[kColumns];
  for (size_t j = 0; j < kColumns; ++j)
    largest[j] =
        hn::Max(powerOfTerm(sums[j], least), number(twoTo(rule.leastExponent)));
  for (size_t k = first; k < end; ++k) {
    const Doubles powers = hn::Load(kDoubles, a.powers + k * a.lines);
    for (size_t j = 0; j < kColumns; ++j)
      largest[j] = hn::Max(largest[j],
                           hn::Mul(powers, number(b.powers[k * b.lines + j])));
  }
  for (size_t j = 0; j < kColumns; ++j) {
    scales[j] = over(rule.alignedBits, largest[j]);
    // Adding zero turns -0 into +0, since the hardware sums integers.
    sums[j] = hn::Add(hn::Trunc(hn::Mul(sums[j], scales[j])), number(0));
  }
  for (size_t k = first; k < end; ++k) {
    const Doubles values = hn::Load(kDoubles, a.values + k * a.lines);
    for (size_t j = 0; j < kColumns; ++j) {
      const Doubles product =
          hn::Mul(values, number(b.values[k * b.lines + j]));
      sums[j] = hn::Add(sums[j], hn::Trunc(hn::Mul(product, scales[j])));
    }
  }
  for (size_t j = 0; j < kColumns; ++j) {
    const Doubles unit = hn::Mul(largest[j], number(twoTo(-rule.alignedBits)));
    sums[j] = narrow(rule, hn::Mul(sums[j], unit), least);
  }
}

/// Highway's own DemoteTo makes an infinity finite where it emulates vectors.
HWY_INLINE void storeAsFloats(Doubles numbers, float *floats) {
  HWY_ALIGN double lanes[kTileLines];
  hn::Store(numbers, kDoubles, lanes);
  std::copy_n(lanes, hn::Lanes(kDoubles), floats);
}

void accumulateInDoubles(const Summation rule, Matrices &matrices) {
  const size_t m = matrices.m, n = matrices.n, k = matrices.k;
  double *room = matrices.widened.data();
  const size_t skipped = -reinterpret_cast<uintptr_t>(room) % 64 / sizeof *room;
  room += skipped;
  const Factor a = widen(matrices.a.data(), m, m * k, rule.leastOfA, room);
  const Factor b =
      widen(matrices.b.data(), n, n * k, rule.leastOfB, room + 2 * m * k);
  for (size_t column = 0; column < n; column += kColumns)
    for (size_t row = 0; row < m; row += hn::Lanes(kDoubles)) {
      float *corner = matrices.sums.data() + column * m + row;
      Doubles sums[kColumns];
      for (size_t j = 0; j < kColumns; ++j)
        sums[j] = hn::PromoteTo(kDoubles, hn::LoadU(kNarrowed, corner + j * m));
      for (size_t first = 0; first < k; first += rule.block)
        addBlock(rule, {a.values + row, a.powers + row, m},
                 {b.values + column, b.powers + column, n}, first,
                 std::min(first + rule.block, k), sums);
      for (size_t j = 0; j < kColumns; ++j)
        storeAsFloats(sums[j], corner + j * m);
    }
}

constexpr hn::CappedTag<int32_t, 16> kRowWords;
constexpr hn::RebindToFloat<decltype(kRowWords)> kRowFloats;
using RowWords = hn::Vec<decltype(kRowWords)>;
using RowFloats = hn::Vec<decltype(kRowFloats)>;

HWY_INLINE RowWords rowOf(int32_t value) { return hn::Set(kRowWords, value); }

/// Returns the exponent of each number, and at least `least`. A zero gives one
/// so low that it takes no part in alignment.
HWY_INLINE RowWords exponentOf(RowFloats numbers, int least) {
  const RowWords size = hn::BitCast(kRowWords, hn::Abs(numbers));
  return hn::IfThenElse(
      hn::Eq(size, rowOf(0)), rowOf(-1000),
      hn::Max(hn::Sub(hn::ShiftRight<23>(size), rowOf(127)), rowOf(least)));
}

/// Says whether each number is zero, or between 2^-reach and 2^reach in size.
HWY_INLINE bool areOrdinary(const float *numbers, size_t count, int reach) {
  RowWords most = rowOf(0), least = rowOf(INT32_MAX);
  for (size_t i = 0; i < count; i += hn::Lanes(kRowFloats)) {
    const RowWords size =
        hn::BitCast(kRowWords, hn::Abs(hn::LoadU(kRowFloats, numbers + i)));
    most = hn::Max(most, size);
    // A zero wraps around, and so is not the least.
    least = hn::Min(least, hn::And(hn::Sub(size, rowOf(1)), rowOf(INT32_MAX)));
  }
  return hn::AllFalse(kRowWords,
                      hn::Or(hn::Gt(most, rowOf((127 + reach) << 23)),
                             hn::Lt(least, rowOf((127 - reach) << 23))));
}

HWY_INLINE void findExponents(const float *numbers, size_t count, int least,
                              int32_t *exponents) {
  for (size_t i = 0; i < count; i += hn::Lanes(kRowFloats))
    hn::StoreU(exponentOf(hn::LoadU(kRowFloats, numbers + i), least), kRowWords,
               exponents + i);
}

HWY_INLINE RowFloats twoToEach(RowWords exponents) {
  return hn::BitCast(kRowFloats,
                     hn::ShiftLeft<23>(hn::Add(exponents, rowOf(127))));
}

/// Highway's own ConvertTo spends several instructions on saturating.
HWY_INLINE RowWords truncate(RowFloats numbers) {
  HWY_ALIGN float floats[16];
  HWY_ALIGN int32_t integers[16];
  hn::Store(numbers, kRowFloats, floats);
  for (size_t i = 0; i < hn::Lanes(kRowFloats); ++i)
    integers[i] = static_cast<int32_t>(floats[i]);
  return hn::Load(kRowWords, integers);
}

/// Returns x + y, which may need 33 bits, cut towards zero to `keptBits`.
HWY_INLINE RowFloats cutSum(RowWords x, RowWords y, int keptBits) {
  const auto part = [](RowWords whole, int32_t mask) HWY_ATTR {
    return hn::ConvertTo(kRowFloats, hn::And(whole, rowOf(mask)));
  };
  // Both parts are exact, and so is what rounding their sum loses.
  const RowFloats high = hn::Add(part(x, -256), part(y, -256));
  const RowFloats low = hn::ConvertTo(
      kRowFloats, hn::Add(hn::And(x, rowOf(255)), hn::And(y, rowOf(255))));
  const RowFloats nearest = hn::Add(high, low);
  const RowFloats lost = hn::Sub(low, hn::Sub(nearest, high));
  const RowFloats overshot = hn::VecFromMask(
      kRowFloats, hn::Lt(hn::Mul(lost, nearest), hn::Zero(kRowFloats)));
  const RowWords bits = hn::Add(hn::BitCast(kRowWords, nearest),
                                hn::BitCast(kRowWords, overshot));
  return hn::BitCast(kRowFloats, hn::And(bits, rowOf(-(1 << (23 - keptBits)))));
}

/// Does what addBlock does, for the sums that begin at `row` and `column`.
HWY_INLINE void addOrdinaryBlock(const Summation &rule, Matrices &matrices,
                                 size_t row, size_t column, size_t first) {
  const size_t m = matrices.m, n = matrices.n;
  const size_t end = std::min<size_t>(first + rule.block, matrices.k);
  const float *a = &matrices.a[row], *b = &matrices.b[column];
  const int32_t *ofA = &matrices.exponents[row];
  const int32_t *ofB = &matrices.exponents[m * matrices.k + column];
  float *sums = &matrices.sums[column * m + row];
  RowWords largest[kColumns], products[kColumns];
  RowFloats scales[kColumns];
  // Ordinary numbers give no sum below 2^-100 but zero.
  for (size_t j = 0; j < kColumns; ++j)
    largest[j] = hn::Max(exponentOf(hn::LoadU(kRowFloats, sums + j * m), -100),
                         rowOf(-100));
  for (size_t k = first; k < end; ++k) {
    const RowWords exponents = hn::LoadU(kRowWords, ofA + k * m);
    for (size_t j = 0; j < kColumns; ++j)
      largest[j] =
          hn::Max(largest[j], hn::Add(exponents, rowOf(ofB[k * n + j])));
  }
  for (size_t j = 0; j < kColumns; ++j) {
    scales[j] = twoToEach(hn::Sub(rowOf(rule.alignedBits), largest[j]));
    products[j] = rowOf(0);
  }
  for (size_t k = first; k < end; ++k) {
    const RowFloats values = hn::LoadU(kRowFloats, a + k * m);
    for (size_t j = 0; j < kColumns; ++j) {
      const RowFloats product =
          hn::Mul(values, hn::Set(kRowFloats, b[k * n + j]));
      products[j] = hn::Add(products[j], truncate(hn::Mul(product, scales[j])));
    }
  }
  for (size_t j = 0; j < kColumns; ++j) {
    const RowWords earlier =
        truncate(hn::Mul(hn::LoadU(kRowFloats, sums + j * m), scales[j]));
    const RowFloats unit =
        twoToEach(hn::Sub(largest[j], rowOf(rule.alignedBits)));
    hn::StoreU(hn::Mul(cutSum(products[j], earlier, rule.keptBits), unit),
               kRowFloats, sums + j * m);
  }
}

void accumulate(const Summation &summation, Matrices &matrices) {
  const Summation rule = summation;
  const size_t m = matrices.m, n = matrices.n, k = matrices.k;
  // Each aligned product is below 2^(alignedBits + 2).
  const bool fits = uint64_t{rule.block} << (rule.alignedBits + 2) <= 1U << 31;
  if (rule.isHalf || !fits || m % hn::Lanes(kRowFloats) != 0 ||
      !areOrdinary(matrices.a.data(), m * k, 32) ||
      !areOrdinary(matrices.b.data(), n * k, 32) ||
      !areOrdinary(matrices.sums.data(), m * n, 72))
    return accumulateInDoubles(rule, matrices);
  findExponents(matrices.a.data(), m * k, rule.leastOfA,
                matrices.exponents.data());
  findExponents(matrices.b.data(), n * k, rule.leastOfB,
                &matrices.exponents[m * k]);
  for (size_t first = 0; first < k; first += rule.block)
    for (size_t column = 0; column < n; column += kColumns)
      for (size_t row = 0; row < m; row += hn::Lanes(kRowFloats))
        addOrdinaryBlock(rule, matrices, row, column, first);
}

constexpr TensorCore kLoops = {unpack, pack, accumulate};

} // namespace
} // namespace gantry::cpu::ptx::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gantry::cpu::ptx {

std::span<const TensorCore> TensorCore::versions() {
#if HWY_ARCH_X86_64
  static constexpr TensorCore all[] = {HWY_STATIC_DISPATCH(kLoops),
                                       N_AVX2::kLoops, N_AVX3::kLoops};
  const bool hasAvx2 = __builtin_cpu_supports("avx2") &&
                       __builtin_cpu_supports("bmi2") &&
                       __builtin_cpu_supports("fma");
  const bool hasAvx512 = hasAvx2 && __builtin_cpu_supports("avx512bw") &&
                         __builtin_cpu_supports("avx512dq") &&
                         __builtin_cpu_supports("avx512vl");
  return {all, size_t{1} + hasAvx2 + hasAvx512};
#else
  return {&HWY_STATIC_DISPATCH(kLoops), 1};
#endif
}

} // namespace gantry::cpu::ptx
#endif
