// Seeded random task graphs, checked against a sequential model. Results pass
// through plain memory, so ThreadSanitizer sees any missing order.

#include "test/async/Harness.h"

#include <algorithm>
#include <numeric>
#include <random>

using namespace gantry::test;

namespace {

enum class Kind { Token, Value, Group };

struct Input {
  int node;
  bool blocking;
};

/// A task with one result, or a group. Inputs and parents come earlier.
struct Node {
  Kind kind;
  /// A group's are its members.
  std::vector<Input> inputs = {};
  /// The nodes that this task starts.
  std::vector<int> children = {};
  bool fails = false;
  /// Whether it runs on a host thread of its own rather than on the pool.
  bool onHost = false;
  /// The blocks of a parallel loop in its body.
  int loopBlocks = 0;
  size_t words = 1;
};

struct Outcome {
  bool failed = false;
  uint64_t number = 0;
  bool operator==(const Outcome &) const = default;
};

struct Program {
  explicit Program(unsigned seed) : random(seed) {
    const int count = 1 + below(120);
    const int blockingPercent = below(3) * 25, failPercent = below(3) * 2;
    for (int index = 0; index < count; ++index) {
      Node node{static_cast<Kind>(below(5) / 2)};
      const bool isGroup = node.kind == Kind::Group;
      for (int n = index ? below(isGroup ? 9 : 4) : 0; n > 0; --n) {
        const int input = below(2) ? below(index) : index - 1;
        if (!isGroup || nodes[input].kind == Kind::Token)
          node.inputs.push_back({input, below(100) < blockingPercent});
      }
      node.fails = !isGroup && below(100) < failPercent;
      node.onHost = below(30) == 0;
      node.loopBlocks = below(10) == 0 ? 1 + below(12) : 0;
      node.words = size_t{1} << below(6);
      const bool nested = index != 0 && !node.onHost && below(2);
      (nested ? nodes[below(index)].children : roots).push_back(index);
      nodes.push_back(node);
    }
    std::ranges::shuffle(roots, random);
  }

  int below(int limit) { return random() % limit; }

  std::mt19937 random;
  std::vector<Node> nodes;
  std::vector<int> roots;
};

void absorb(Outcome &into, Outcome input) {
  into.failed |= input.failed;
  into.number = into.number * 1'000'003 + input.number;
}

std::vector<Outcome> model(const Program &program) {
  std::vector<Outcome> outcomes;
  for (const Node &node : program.nodes) {
    const bool isGroup = node.kind == Kind::Group;
    Outcome outcome{node.fails, isGroup ? 0 : outcomes.size()};
    for (const Input &input : node.inputs)
      absorb(outcome, outcomes[input.node]);
    if (!isGroup)
      outcome.number += node.loopBlocks * (node.loopBlocks + 1) / 2;
    outcomes.push_back(outcome);
  }
  return outcomes;
}

/// The functions for each Kind.
constexpr struct {
  void (*await)(void *);
  void (*awaitAndExecute)(void *, void *, MlirAsyncResume);
  bool (*isError)(void *);
  void (*emplace)(void *);
  void (*setError)(void *);
} kCalls[] = {{mlirAsyncRuntimeAwaitToken, mlirAsyncRuntimeAwaitTokenAndExecute,
               mlirAsyncRuntimeIsTokenError, mlirAsyncRuntimeEmplaceToken,
               mlirAsyncRuntimeSetTokenError},
              {mlirAsyncRuntimeAwaitValue, mlirAsyncRuntimeAwaitValueAndExecute,
               mlirAsyncRuntimeIsValueError, mlirAsyncRuntimeEmplaceValue,
               mlirAsyncRuntimeSetValueError},
              {mlirAsyncRuntimeAwaitAllInGroup,
               mlirAsyncRuntimeAwaitAllInGroupAndExecute,
               mlirAsyncRuntimeIsGroupError, nullptr, nullptr}};

/// Runs a program. Each user of an object holds a reference only for as long as
/// it needs one, so objects are freed on all threads.
class Execution {
public:
  explicit Execution(const Program &program)
      : nodes(program.nodes), tasks(nodes.size()) {
    for (size_t index = 0; index < nodes.size(); ++index)
      create(index);
    std::vector<std::jthread> hosts;
    for (const int root : program.roots)
      if (nodes[root].onHost)
        hosts.emplace_back([this, root] { start(root); });
      else
        launch(root);
    for (size_t index = 0; index < nodes.size(); ++index) {
      if (index % 3 == 0) {
        calls(index).await(tasks[index].object);
        awaited.emplace_back(index, read(index));
      }
      drop(tasks[index].object);
    }
    hosts.clear();
    __mlir_execution_engine_destroy();
  }

  void check(const std::vector<Outcome> &expected) const {
    for (const auto &[index, outcome] : awaited)
      EXPECT_EQ(outcome, expected[index]) << "awaited node " << index;
    for (size_t index = 0; index < nodes.size(); ++index) {
      EXPECT_EQ(tasks[index].runs, 1) << "node " << index;
      if (nodes[index].kind != Kind::Group) {
        EXPECT_EQ(tasks[index].outcome, expected[index]) << "node " << index;
      }
    }
  }

private:
  struct Task {
    void *object;
    Outcome outcome;
    int runs;
  };

  decltype(kCalls[0]) calls(int index) const {
    return kCalls[static_cast<int>(nodes[index].kind)];
  }

  uint64_t *storage(int index) const {
    return static_cast<uint64_t *>(
        mlirAsyncRuntimeGetValueStorage(tasks[index].object));
  }

  void create(size_t index) {
    const Node &node = nodes[index];
    void *&object = tasks[index].object;
    if (node.kind == Kind::Group) {
      object = mlirAsyncRuntimeCreateGroup(node.inputs.size());
      mlirAsyncRuntimeAddRef(object, 1);
    } else {
      object = node.kind == Kind::Token
                   ? newToken()
                   : mlirAsyncRuntimeCreateValue(8 * node.words);
    }
    tasks[index].outcome = {node.fails, index};
    for (const Input &input : node.inputs)
      mlirAsyncRuntimeAddRef(tasks[input.node].object, 1);
  }

  /// The outcome of a complete node, as the runtime presents it.
  Outcome read(int index) const {
    const Node &node = nodes[index];
    Outcome outcome;
    if (node.kind == Kind::Token)
      outcome = tasks[index].outcome;
    else if (node.kind == Kind::Value)
      outcome.number = storage(index)[node.words - 1];
    else
      for (const Input &member : node.inputs)
        absorb(outcome, tasks[member.node].outcome);
    outcome.failed = calls(index).isError(tasks[index].object);
    return outcome;
  }

  void launch(int index) {
    execute([this, index] { start(index); });
  }

  void start(int index) {
    const Node &node = nodes[index];
    for (const int child : node.children)
      launch(child);
    if (node.kind != Kind::Group)
      return awaitInput(index, 0);
    int64_t rank = 0;
    for (const Input &member : node.inputs) {
      void *token = tasks[member.node].object;
      EXPECT_EQ(mlirAsyncRuntimeAddTokenToGroup(token, tasks[index].object),
                rank++);
      drop(token);
    }
    ++tasks[index].runs;
    drop(tasks[index].object);
  }

  void awaitInput(int index, size_t position) {
    if (position == nodes[index].inputs.size())
      return finish(index);
    const Input input = nodes[index].inputs[position];
    void *object = tasks[input.node].object;
    const auto proceed = [=, this] {
      absorb(tasks[index].outcome, read(input.node));
      drop(object);
      awaitInput(index, position + 1);
    };
    if (!input.blocking)
      return calls(input.node)
          .awaitAndExecute(object, new Body(proceed), runBody);
    const pid_t thread = gettid();
    calls(input.node).await(object);
    EXPECT_EQ(gettid(), thread);
    proceed();
  }

  void finish(int index) {
    const Node &node = nodes[index];
    Task &task = tasks[index];
    std::vector<int> parts(node.loopBlocks);
    if (!parts.empty())
      parallelFor(parts.size(), [&](int block) { parts[block] += block + 1; });
    task.outcome.number += std::reduce(parts.begin(), parts.end());
    ++task.runs;
    if (node.kind == Kind::Value)
      std::fill_n(storage(index), node.words, task.outcome.number);
    (task.outcome.failed ? calls(index).setError
                         : calls(index).emplace)(task.object);
  }

  const std::vector<Node> &nodes;
  std::vector<Task> tasks;
  std::vector<std::pair<size_t, Outcome>> awaited;
};

using Graph = AsyncTest;

TEST_F(Graph, MatchesTheSequentialModel) {
  const unsigned seeds = fullRun() ? 10'000 : 200;
  for (unsigned seed = 0; seed < seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    const Program program(seed);
    Execution(program).check(model(program));
  }
}

} // namespace
