// Random programs on global memory, judged by the check and by the definitions
// of the PTX memory model, with every order kept in full.

#include "cpu/exec/check/GlobalShadow.h"

#include <gtest/gtest.h>

#include <bitset>
#include <iostream>
#include <random>

namespace gantry::cpu::check {
namespace {

constexpr size_t kMostAccesses = 128;
/// Two clusters, of two blocks, of two warps, of two lanes. From the top down,
/// those are the bits of a thread's number.
constexpr unsigned kThreads = 16;
/// Bit n is the nth access.
using Past = std::bitset<kMostAccesses>;

bool shareScope(unsigned a, unsigned b, Scope scope) {
  return (a ^ b) >> (static_cast<int>(scope) + 1) == 0;
}

struct Step {
  unsigned thread;
  Access kind;
  size_t first, bytes;
  Site site;
};

/// The causality order of the PTX manual's section on memory consistency.
class Model {
public:
  bool races(const Step &step) const {
    for (size_t i = 0; i < steps.size(); ++i) {
      const Step &old = steps[i];
      const bool areMorallyStrong =
          isAtomic(old.kind) && isAtomic(step.kind) &&
          shareScope(old.thread, step.thread,
                     std::min(old.site.scope, step.site.scope));
      if (!threads[step.thread].past[i] && !areMorallyStrong &&
          (writes(old.kind) || writes(step.kind)) &&
          old.first < step.first + step.bytes &&
          step.first < old.first + old.bytes)
        return true;
    }
    return false;
  }

  void access(const Step &step) {
    Thread &self = threads[step.thread];
    self.past.set(steps.size());
    Location &location = locations[step.first];
    if (acquires(step.kind)) {
      self.past |= location.writes;
      for (Release release : location.releases) {
        release.scope = std::min(release.scope, step.site.scope);
        self.observed.push_back(release);
      }
    }
    if (step.site.acquires)
      acquire(step.thread, location.releases, step.site.scope);
    if (!reads(step.kind)) // Only an update continues a release sequence.
      location = {};
    if (isAtomic(step.kind) && writes(step.kind)) {
      location.writes.set(steps.size());
      for (Release fence : self.fences) {
        fence.scope = std::min(fence.scope, step.site.scope);
        location.releases.push_back(fence);
      }
      if (step.site.releases)
        location.releases.push_back({step.thread, step.site.scope, self.past});
    }
    steps.push_back(step);
  }

  void fence(unsigned thread, const Site &site) {
    Thread &self = threads[thread];
    if (site.acquires)
      acquire(thread, self.observed, site.scope);
    if (site.releases)
      self.fences.push_back({thread, site.scope, self.past});
  }

  void barrier(unsigned first, unsigned count) {
    Past all;
    for (int pass = 0; pass < 2; ++pass)
      for (unsigned thread = first; thread < first + count; ++thread)
        threads[thread].past = all |= threads[thread].past;
  }

  /// Each cluster has one barrier at which to arrive and wait apart.
  void arrive(unsigned thread) { arrived[thread / 8] |= threads[thread].past; }
  void endPhase(unsigned thread) { complete[thread / 8] = arrived[thread / 8]; }
  void wait(unsigned thread) { threads[thread].past |= complete[thread / 8]; }

  bool isFull() const { return steps.size() == kMostAccesses; }

private:
  struct Release {
    unsigned thread;
    Scope scope;
    Past past;
  };
  struct Thread {
    Past past;
    std::vector<Release> fences, observed;
  };
  struct Location {
    Past writes;
    std::vector<Release> releases;
  };

  void acquire(unsigned thread, const std::vector<Release> &releases,
               Scope scope) {
    for (const Release &release : releases)
      if (shareScope(thread, release.thread, std::min(scope, release.scope)))
        threads[thread].past |= release.past;
  }

  std::vector<Step> steps;
  std::array<Thread, kThreads> threads;
  std::map<size_t, Location> locations;
  std::array<Past, 2> arrived, complete;
};

struct Counts {
  /// Accesses that follow another thread's write and do not race, those that
  /// race, and those of the latter that the check finds.
  unsigned ordered = 0, races = 0, found = 0;
};

/// Takes random steps until the model has a race. It passes over most accesses
/// that would race, so that programs first build up some order.
class Program {
public:
  Program(unsigned seed, Counts &counts)
      : seed(seed), random(seed), counts(counts) {
    module.hasAcquires = module.hasReleases = true;
    module.scopes.fill(true);
    for (const unsigned number : {0, 1}) {
      clusters[number].order.beginCluster(module, number, {32, 64, 2});
      clusters[number].shadow.beginLaunch(launch, module);
    }
  }

  void run() {
    for (int step = 0; step < 2000 && !model.isFull() && !isOver; ++step) {
      const unsigned thread = below(kThreads), choice = below(20);
      if (choice < 14)
        access(anyAccess(thread, choice < 4));
      else
        synchronize(thread, choice - 14);
    }
  }

private:
  struct Cluster {
    HappensBefore order;
    GlobalShadow shadow{order};
  };

  unsigned below(unsigned limit) { return random() % limit; }

  static uint32_t inCluster(unsigned thread) {
    return (thread >> 2 & 1) * 1024 + (thread >> 1 & 1) * 32 + (thread & 1);
  }

  Site anySite(bool mayAcquire, bool mayRelease) {
    return {.scope = below(2) ? Scope::Device : Scope(below(kScopes)),
            .acquires = mayAcquire && below(2),
            .releases = mayRelease && below(2),
            .isStore = !mayAcquire};
  }

  /// Two flags are at 32 and 36, after the data.
  Step anyAccess(unsigned thread, bool isOfFlag) {
    if (isOfFlag) {
      const auto kind = static_cast<Access>(2 + below(4));
      return {thread, kind, 32 + 4 * below(2), 4,
              anySite(reads(kind), writes(kind))};
    }
    const size_t bytes = 1 << below(5);
    return {thread,
            below(2) ? Access::Read : Access::Write,
            below(40 / bytes) * bytes,
            bytes,
            {}};
  }

  void access(const Step &step) {
    const bool races = model.races(step);
    if (races && below(200) != 0)
      return;
    module.sites.push_back(step.site);
    GlobalShadow &shadow = clusters[step.thread / 8].shadow;
    const char *address = memory + step.first;
    const uint32_t thread = inCluster(step.thread);
    const bool isFound = shadow
                             .access(step.kind, address, step.bytes, thread,
                                     module.sites.size() - 1)
                             .epoch != 0;
    if (isAtomic(step.kind))
      shadow.finishAtomic(thread, {address, step.site, acquires(step.kind),
                                   writes(step.kind), nullptr});
    shadow.unlock();
    model.access(step);
    EXPECT_TRUE(races || !isFound) << "seed " << seed;
    isOver = races || isFound;
    counts.races += races;
    counts.found += isFound;
    unsigned &writer = lastWriters[step.first];
    counts.ordered += !races && !isAtomic(step.kind) && writer != 0 &&
                      writer != step.thread + 1;
    writer = writes(step.kind) ? step.thread + 1 : writer;
  }

  void synchronize(unsigned thread, unsigned choice) {
    HappensBefore &order = clusters[thread / 8].order;
    const uint32_t own = inCluster(thread);
    if (choice < 2) {
      const Site site = anySite(true, true);
      model.fence(thread, site);
      order.noteFence(own, site);
    } else if (choice == 2 && below(4) == 0) {
      model.barrier(thread & -4, 4);
      order.noteBarrier(own / 1024);
    } else if (choice == 2) {
      model.barrier(thread & -2, 2);
      order.noteWarpSync(own / 32, 3, below(2));
    } else if (choice == 3) {
      model.arrive(thread);
      order.noteArrival(own, this);
    } else if (choice == 4) {
      model.endPhase(thread);
      order.notePhaseEnd(this);
    } else {
      model.wait(thread);
      order.noteWait(own, this);
    }
  }

  alignas(16) char memory[48] = {};
  std::array<unsigned, 48> lastWriters = {};
  const unsigned seed;
  std::mt19937 random;
  Counts &counts;
  Model model;
  ModuleInfo module;
  LaunchShadow launch;
  std::array<Cluster, 2> clusters;
  bool isOver = false;
};

/// The shadow keeps only some of a location's readers, so it can miss a race.
TEST(GlobalMemory, InventsNoRaceAndFindsNearlyAll) {
  Counts counts;
  for (unsigned seed = 0; seed < 3000; ++seed)
    Program(seed, counts).run();
  std::cout << counts.ordered << " ordered accesses; found " << counts.found
            << " of " << counts.races << " races\n";
  EXPECT_GT(counts.ordered, 5000U);
  EXPECT_GT(counts.races, 2000U);
  EXPECT_GT(counts.found, 0.95 * counts.races);
}

TEST(VectorClocks, AgreeWithAMap) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  std::array<VectorClock, 4> clocks;
  std::array<std::array<Time, 256>, 4> maps = {};
  for (Time time = 1; time < 5000; ++time) {
    const size_t to = random() % 4, from = random() % 4, agent = random() % 256;
    clocks[from] |= {agent, time};
    maps[from][agent] = time;
    if (time % 3 == 0) {
      clocks[to] |= clocks[from];
      std::ranges::transform(maps[to], maps[from], maps[to].begin(),
                             std::ranges::max);
    } else if (time % 10 == 0) {
      clocks[to].forget(agent, 4);
      std::fill_n(&maps[to][agent & -16], 16, 0);
    }
    for (Agent each = 0; each < 256; ++each)
      ASSERT_EQ(clocks[to].timeOf(each), maps[to][each]) << time;
  }
}

TEST(VectorClocks, KnowEverythingOnceTheyAreFull) {
  VectorClock clock;
  for (Agent agent = 0; agent < VectorClock::kMostAgents; ++agent)
    clock |= {agent, 1};
  EXPECT_EQ(clock.timeOf(1 << 20), 0U);
  clock |= {1 << 21, 1};
  EXPECT_GE(clock.timeOf(1 << 20), kEndOfTime);
}

} // namespace
} // namespace gantry::cpu::check
