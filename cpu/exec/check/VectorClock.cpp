// Keeps a vector clock as an immutable Patricia tree, after Okasaki and Gill,
// "Fast mergeable integer maps" (1998).

#include "cpu/exec/check/VectorClock.h"

#include "runtime/support/process/PerThread.h"

#include <array>
#include <bit>

namespace gantry::cpu::check {

struct VectorClock::Node {
  /// Whether the agent could be under this node.
  bool covers(Agent other) const {
    return bit == 0 ? other == agent : ((other ^ agent) & -(bit << 1)) == 0;
  }
  bool sideOf(Agent other) const { return (other & bit) != 0; }

  /// A leaf's agent, or any one under a branch.
  Agent agent;
  /// The highest bit in which the agents under a branch differ. A leaf has 0.
  Agent bit;
  Time time;
  uint32_t leaves;
  std::shared_ptr<const Node> sides[2] = {};
};

namespace {

using Node = VectorClock::Node;
using Tree = std::shared_ptr<const Node>;

/// The root of the clock that knows everything.
const Tree &everything() {
  static const Tree &root = *new Tree(new Node{});
  return root;
}

/// Makes a branch of two trees, neither of which covers the other.
Tree link(Tree a, Tree b) {
  Node node = {a->agent, std::bit_floor(a->agent ^ b->agent), 0,
               a->leaves + b->leaves};
  const bool side = node.sideOf(a->agent);
  node.sides[side] = std::move(a);
  node.sides[!side] = std::move(b);
  return std::make_shared<Node>(std::move(node));
}

Tree join(const Tree &a, const Tree &b);

/// The branch of `a` must be no lower than that of `b`.
Tree joinAfresh(const Tree &a, const Tree &b) {
  if (!a->covers(b->agent))
    return link(a, b);
  if (a->bit == 0)
    return a->time > b->time ? a : b;
  Tree sides[2];
  for (const bool side : {false, true}) {
    if (a->bit == b->bit)
      sides[side] = join(a->sides[side], b->sides[side]);
    else if (side == a->sideOf(b->agent))
      sides[side] = join(a->sides[side], b);
    else
      sides[side] = a->sides[side];
  }
  for (const Tree *same : {&b, &a})
    if (std::ranges::equal(sides, (*same)->sides))
      return *same;
  return link(std::move(sides[0]), std::move(sides[1]));
}

/// A direct-mapped cache. Threads that use the same few atomics one after
/// another join nearly the same trees each time, however much those differ.
struct RecentJoins {
  static constexpr unsigned kBits = 13, kLeastLeaves = 16;
  struct Entry {
    Tree a, b, both;
  };
  std::array<Entry, 1 << kBits> entries;
};

/// Returns `a` or `b` itself if the other adds nothing to it.
Tree join(const Tree &a, const Tree &b) {
  if (a == b)
    return a;
  if (a->bit < b->bit)
    return join(b, a);
  if (b->leaves < RecentJoins::kLeastLeaves)
    return joinAfresh(a, b);
  const uint64_t hash = (3 * reinterpret_cast<uintptr_t>(a.get()) +
                         reinterpret_cast<uintptr_t>(b.get())) *
                        0x9e3779b97f4a7c15;
  RecentJoins::Entry &entry =
      PerThread<RecentJoins>::get().entries[hash >> (64 - RecentJoins::kBits)];
  if (entry.a != a || entry.b != b)
    entry = {a, b, joinAfresh(a, b)};
  return entry.both;
}

Tree without(const Tree &tree, Agent agent, unsigned bits) {
  if (tree->bit >> bits == 0)
    return (tree->agent ^ agent) >> bits == 0 ? nullptr : tree;
  const bool side = tree->sideOf(agent);
  const Tree rest = without(tree->sides[side], agent, bits);
  if (rest == tree->sides[side])
    return tree;
  return rest ? link(rest, tree->sides[!side]) : tree->sides[!side];
}

} // namespace

VectorClock::VectorClock(Agent agent, Time time)
    : root(std::make_shared<Node>(Node{agent, 0, time, 1})) {}

Time VectorClock::timeOf(Agent agent) const {
  const Node *node = root.get();
  if (!node)
    return 0;
  while (node->bit != 0)
    node = node->sides[node->sideOf(agent)].get();
  if (node->leaves == 0)
    return UINT64_MAX;
  return node->agent == agent ? node->time : 0;
}

VectorClock &VectorClock::operator|=(const VectorClock &other) {
  if (!other.root || root == other.root || root == everything())
    return *this;
  root =
      !root || other.root == everything() ? other.root : join(root, other.root);
  if (root->leaves > kMostAgents)
    root = everything();
  return *this;
}

void VectorClock::forget(Agent agent, unsigned bits) {
  if (root && root != everything())
    root = without(root, agent, bits);
}

} // namespace gantry::cpu::check
