// Combines the elements of a reducing bulk copy with those at its destination.

#include "cpu/exec/tma/Tma.h"
#include "runtime/utils/SmallFloat.h"

#include <atomic>
#include <cmath>
#include <cstring>

namespace gantry::cpu::tma {
namespace {

using ptx::BulkOperation;
using ptx::DataType;

double numberOf(DataType type, uint64_t bits) {
  if (type.bits == 16)
    return type == ptx::kF16 ? floatFromHalf(bits) : floatFromBfloat(bits);
  return type.bits == 64 ? std::bit_cast<double>(bits)
                         : std::bit_cast<float>(static_cast<uint32_t>(bits));
}

/// A double has over twice the bits of the narrower types, so rounding a sum
/// twice does no harm.
uint64_t bitsOf(DataType type, double number) {
  if (type.bits == 16)
    return type == ptx::kF16 ? halfFromDouble(number)
                             : bfloatFromDouble(number);
  return type.bits == 64 ? std::bit_cast<uint64_t>(number)
                         : std::bit_cast<uint32_t>(static_cast<float>(number));
}

uint64_t combineFloats(BulkOperation::Kind kind, DataType type, uint64_t old,
                       uint64_t given) {
  const double x = numberOf(type, old), y = numberOf(type, given);
  if (kind == BulkOperation::Add)
    return bitsOf(type, x + y);
  const bool isLess = x < y || (x == y && std::signbit(x));
  const bool stays = isLess == (kind == BulkOperation::Min);
  return std::isnan(y) || (stays && !std::isnan(x)) ? old : given;
}

uint64_t combine(BulkOperation::Kind kind, DataType type, uint64_t old,
                 uint64_t given) {
  if (type.isFloat())
    return combineFloats(kind, type, old, given);
  const uint64_t sign = uint64_t{type.isSigned()} << (type.bits - 1);
  const bool isLess = (old ^ sign) < (given ^ sign);
  switch (kind) {
  case BulkOperation::Min:
    return isLess ? old : given;
  case BulkOperation::Max:
    return isLess ? given : old;
  case BulkOperation::Increment:
    return old >= given ? 0 : old + 1;
  case BulkOperation::Decrement:
    return old == 0 || old > given ? given : old - 1;
  case BulkOperation::And:
    return old & given;
  case BulkOperation::Or:
    return old | given;
  case BulkOperation::Xor:
    return old ^ given;
  default:
    return old + given;
  }
}

template <typename Bits>
void reduceAs(BulkOperation operation, char *to, const char *from,
              size_t bytes) {
  for (size_t at = 0; at < bytes; at += sizeof(Bits)) {
    Bits given = 0;
    std::memcpy(&given, from + at, sizeof given);
    const std::atomic_ref element(*reinterpret_cast<Bits *>(to + at));
    Bits old = element.load();
    while (!element.compare_exchange_weak(
        old, combine(operation.kind, operation.type, old, given))) {
    }
  }
}

} // namespace

void reduce(BulkOperation operation, char *to, const char *from, size_t bytes) {
  const DataType type = operation.type;
  require(type.bits >= 16 &&
              (!type.isFloat() || operation.kind <= BulkOperation::Max),
          "a reducing copy has an operation that its elements cannot have");
  if (type.bits == 16)
    reduceAs<uint16_t>(operation, to, from, bytes);
  else if (type.bits == 32)
    reduceAs<uint32_t>(operation, to, from, bytes);
  else
    reduceAs<uint64_t>(operation, to, from, bytes);
}

} // namespace gantry::cpu::tma
