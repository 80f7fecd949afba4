// Shuffles the order in which blocks and warps run. The same GANTRY_CPU_SEED
// always gives the same orders.

#ifndef GANTRY_CPU_EXEC_COMMON_SHUFFLER_H
#define GANTRY_CPU_EXEC_COMMON_SHUFFLER_H

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

namespace gantry::cpu {

class Shuffler {
public:
  /// Each `stream` of a seed makes different choices.
  Shuffler(unsigned seed, uint64_t stream) : random(mix(seed, stream)) {}

  /// Returns the numbers below `count` in a new order.
  std::vector<uint32_t> permutation(size_t count) {
    std::vector<uint32_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    return order;
  }

private:
  static uint32_t mix(uint64_t seed, uint64_t stream) {
    uint32_t mixed = 0;
    std::seed_seq{seed, stream}.generate(&mixed, &mixed + 1);
    return mixed;
  }

  std::minstd_rand random;
};

} // namespace gantry::cpu

#endif // GANTRY_CPU_EXEC_COMMON_SHUFFLER_H
