// Random accesses, judged by the checks and by keeping every order in full.

#include "cpu/exec/check/BufferShadow.h"
#include "cpu/exec/check/Buffers.h"
#include "cpu/exec/check/CheckedRun.h"
#include "cpu/exec/check/WorkgroupShadow.h"
#include "runtime/gpu/order/Listener.h"

#include <gtest/gtest.h>

#include <bitset>
#include <random>

namespace gantry::cpu::check {
namespace {

constexpr size_t kSteps = 24, kBytes = 48;

/// Bit n is the access of step n.
using Past = std::bitset<kSteps>;

class Model {
public:
  explicit Model(unsigned seed) : random(seed) {}

  unsigned below(unsigned limit) { return random() % limit; }

  struct Step {
    size_t first, bytes;
    Access access;
  };

  /// Adds an access, and says whether it clashes with one that is not in
  /// `past`.
  bool conflicts(const Step &step, Past &past) {
    bool found = false;
    for (size_t i = 0; i < steps.size(); ++i) {
      const Step &old = steps[i];
      found |= !past[i] && old.first < step.first + step.bytes &&
               step.first < old.first + old.bytes &&
               (writes(old.access) || writes(step.access)) &&
               !(isAtomic(old.access) && isAtomic(step.access));
    }
    past.set(steps.size());
    steps.push_back(step);
    return found;
  }

  Step anyStep(Access access) {
    if (hasOnlyWords)
      return {4 * below(kBytes / 8), 4, access};
    const size_t bytes = 1 << below(4);
    return {below(kBytes - bytes + 1), bytes, access};
  }

  bool isFull() const { return steps.size() == kSteps; }

private:
  std::mt19937 random;
  const bool hasOnlyWords = below(2) == 0;
  std::vector<Step> steps;
};

template <Access A>
bool races(WorkgroupShadow &shadow, const Model::Step &step, uint32_t thread) {
  if (step.first % 4 == 0 && step.bytes == 4 &&
      shadow.recordWord<A>(step.first / 4, thread, 1))
    return false;
  bool found = false;
  shadow.access<A>(
      step.first, step.bytes, thread, 1, [&](Conflict) { found = true; },
      [](size_t, size_t) {});
  return found;
}

bool races(WorkgroupShadow &shadow, const Model::Step &step, uint32_t thread) {
  using enum Access;
  if (step.access == Write)
    return races<Write>(shadow, step, thread);
  return step.access == Read ? races<Read>(shadow, step, thread)
                             : races<Update>(shadow, step, thread);
}

/// Three lanes in each of two warps.
using Pasts = std::array<std::array<Past, 3>, 2>;

void meet(Pasts &pasts, unsigned warps, unsigned lanes) {
  Past all;
  for (int pass = 0; pass < 2; ++pass)
    for (unsigned i = 0; i < 6; ++i)
      if (warps >> i / 3 & lanes >> i % 3 & 1)
        pasts[i / 3][i % 3] = all |= pasts[i / 3][i % 3];
}

/// Returns whether the block had a race.
bool runBlock(HappensBefore &order, WorkgroupShadow &shadow, unsigned seed,
              bool hasPartialMeetings) {
  Model model(seed);
  Pasts pasts;
  static const ModuleInfo module;
  if (order.beginCluster(module, 0, {32, 64, 1}))
    shadow.clear();
  while (!model.isFull()) {
    const unsigned warp = model.below(2), lane = model.below(3);
    const unsigned choice = model.below(12), thread = 32 * warp + lane;
    if (choice == 0) {
      meet(pasts, 3, 7);
      order.noteBarrier();
    } else if (choice < 6) {
      const unsigned lanes = hasPartialMeetings ? 1 + model.below(7) : 7;
      meet(pasts, 1 << warp, lanes);
      order.noteWarpSync(warp, lanes, lanes == 7);
    } else {
      using enum Access;
      constexpr Access kinds[] = {Write, Update, Read, Read, Read, Read};
      const Model::Step step = model.anyStep(kinds[choice - 6]);
      const bool expected = model.conflicts(step, pasts[warp][lane]);
      const bool found = races(shadow, step, thread);
      // A meeting of a part of a warp can hide a third reader.
      EXPECT_TRUE(found == expected || (expected && hasPartialMeetings))
          << "seed " << seed << ", found " << found;
      if (expected)
        return found;
    }
  }
  return false;
}

TEST(Workgroup, FindsTheFirstRaceAndNoOther) {
  HappensBefore order;
  WorkgroupShadow shadow(order);
  unsigned racy = 0;
  for (unsigned seed = 0; seed < 4000; ++seed)
    racy += runBlock(order, shadow, seed, seed % 2 != 0);
  EXPECT_GT(racy, 1000U);
  EXPECT_LT(racy, 3900U);
}

/// Memsets and downloads on three streams. Returns whether two were unordered.
bool runProgram(unsigned seed) {
  using gpu::announce, gpu::Listener;
  Model model(seed);
  // Streams, then events. Their addresses are their handles.
  std::array<Past, 5> tokens;
  Past host;
  for (const Past &token : tokens)
    announce(&Listener::created, &token);
  char *data = allocate(kBytes, Extent::Kind::Managed, 0);
  std::fill_n(data, kBytes, 0);
  bool expected = false;
  // No more than a buffer remembers.
  for (int transfers = 0; transfers < 8 && !expected;) {
    Past &stream = tokens[model.below(3)], &token = tokens[model.below(5)];
    const unsigned choice = model.below(10);
    if (choice == 0) {
      host |= token;
      announce(&Listener::awaited, &token);
    } else if (choice == 1) {
      stream.reset();
      announce(&Listener::created, &stream);
    } else if (choice < 4) {
      Past &event = tokens[3 + model.below(2)];
      event = stream;
      announce(&Listener::recorded, &event, &stream);
    } else if (choice < 7) {
      stream |= token;
      announce(&Listener::ordered, &stream, &token, gpu::Cause::Program);
    } else {
      const bool isWrite = choice != 7;
      const Model::Step step =
          model.anyStep(isWrite ? Access::Write : Access::Read);
      expected = model.conflicts(step, stream |= host);
      announce(&Listener::submitting, &stream);
      char pageable[8], *part = data + step.first;
      const std::optional<Fault> fault = observeTransfer(
          0, isWrite ? part : pageable, isWrite ? nullptr : part, step.bytes)();
      EXPECT_EQ(fault.has_value(), expected) << "seed " << seed;
      if (!isWrite)
        host |= stream;
      ++transfers;
    }
  }
  removeBuffer(data);
  return expected;
}

void beginCheckedRun() {
  gantry_process_v1.checkedCalls = 1;
  listenToWrappers();
}

TEST(Streams, FindsTheFirstUnorderedUseAndNoOther) {
  beginCheckedRun();
  unsigned unordered = 0;
  for (unsigned seed = 0; seed < 2000; ++seed)
    unordered += runProgram(seed);
  EXPECT_GT(unordered, 400U);
  EXPECT_LT(unordered, 1800U);
}

/// Long transfers go a chunk of the shadow at a time.
TEST(Transfers, CarryUnwrittenBytesExactly) {
  constexpr size_t bytes = 9000;
  beginCheckedRun();
  const char stream = 0;
  gpu::announce(&gpu::Listener::created, &stream);
  for (unsigned seed = 0; seed < 50; ++seed) {
    Model model(seed);
    char *data = allocate(2 * bytes, Extent::Kind::Device, 0);
    std::vector<char> isWritten(2 * bytes);
    for (int step = 0; step < 8; ++step) {
      const size_t unit = model.below(2) ? 4 : 1;
      const size_t count = unit * (1 + model.below(bytes / 2 / unit));
      const size_t to = step % 2 * bytes + unit * model.below(bytes / 2 / unit);
      const size_t from = (to + bytes) % (2 * bytes);
      const bool isCopy = model.below(2) != 0;
      gpu::announce(&gpu::Listener::submitting, &stream);
      ASSERT_FALSE(observeTransfer(0, data + to, isCopy ? data + from : nullptr,
                                   count)());
      for (size_t i = 0; i < count; ++i)
        isWritten[to + i] = !isCopy || isWritten[from + i] != 0;
    }
    const Operation read(Operation::Kind::Transfer, "a read", 0);
    Spans unwritten;
    ShadowAccessor(findBuffer(data), read)
        .checkAndRecord({Access::Read, data, 2 * bytes}, unwritten);
    std::vector<char> found(2 * bytes, 1);
    for (const Span &span : unwritten)
      std::fill_n(&found[span.offset], span.bytes, 0);
    EXPECT_TRUE(found == isWritten) << "seed " << seed;
    removeBuffer(data);
  }
}

} // namespace
} // namespace gantry::cpu::check
