// What GANTRY_CHECK=1 reports, and bad input. Each case is a fresh process.

#include "test/async/Harness.h"

#include <gmock/gmock.h>

using namespace gantry::test;
using testing::AllOf;
using testing::ContainsRegex;
using testing::ExitedWithCode;
using testing::HasSubstr;
using testing::IsEmpty;

namespace {

using Check = AsyncTest;
using Text = testing::Matcher<const std::string &>;

void expectReport(int status, const Text &report, const Body &body) {
  const auto run = [&] {
    setenv("GANTRY_CHECK", "1", 1);
    body();
    std::exit(0);
  };
  EXPECT_EXIT(run(), ExitedWithCode(status), report);
}

void expectError(const char *message, const Body &body) {
  expectReport(1, HasSubstr(message), body);
}

TEST_F(Check, DoubleCompletion) {
  expectError(
      "EmplaceToken: token 1 is completed twice: it was already emplaced", [] {
        void *token = newToken();
        emplace(token);
        emplace(token);
      });
  expectError("value 1 is completed twice: it was already set to error", [] {
    void *value = mlirAsyncRuntimeCreateValue(8);
    mlirAsyncRuntimeSetValueError(value);
    drop(value);
    mlirAsyncRuntimeEmplaceValue(value);
  });
}

TEST_F(Check, CountBelowZero) {
  expectError("count of token 1 falls below zero: 3 dropped, 2 held",
              [] { mlirAsyncRuntimeDropRef(newToken(), 3); });
  expectError("count of group 1 falls below zero: 1 dropped, 0 held", [] {
    void *group = mlirAsyncRuntimeCreateGroup(0);
    drop(group);
    mlirAsyncRuntimeCreateGroup(0);
    drop(group);
  });
}

TEST_F(Check, BadArguments) {
  expectError("token 1 is used after its last reference was dropped", [] {
    void *token = newToken();
    emplace(token);
    join(token);
    join(token);
  });
  expectError("expected a value but got token 1",
              [] { mlirAsyncRuntimeGetValueStorage(newToken()); });
  expectError("0x0 is not a live token, value or group",
              [] { mlirAsyncRuntimeAddTokenToGroup(newToken(), nullptr); });
  expectError("the count for token 1 is -1",
              [] { mlirAsyncRuntimeAddRef(newToken(), -1); });
  expectError("value cannot have a size of -8 bytes",
              [] { mlirAsyncRuntimeCreateValue(-8); });
  expectError("group cannot have a size of -1",
              [] { mlirAsyncRuntimeCreateGroup(-1); });
  expectReport(
      0, HasSubstr("warning: group 2 has size 0 but gets more tokens"), [] {
        void *token = newToken();
        mlirAsyncRuntimeAddTokenToGroup(token, mlirAsyncRuntimeCreateGroup(0));
      });
}

TEST_F(Check, MisuseIsSkippedIfErrorsContinue) {
  expectReport(0, AllOf(HasSubstr("twice"), testing::Not(HasSubstr("leak"))),
               [] {
                 setenv("GANTRY_ON_ERROR", "continue", 1);
                 void *token = newToken();
                 emplace(token);
                 mlirAsyncRuntimeSetTokenError(token);
                 if (!mlirAsyncRuntimeIsTokenError(token))
                   drop(token);
               });
}

TEST_F(Check, LeaksAreReportedOnce) {
  expectReport(0,
               testing::StrEq(
                   "gantry: warning: 2 async object(s) leaked; was the program "
                   "lowered with -async-runtime-ref-counting?\n"
                   "  token 2 (ready, a result of task 2) has 1 reference(s)\n"
                   "  group 3 (size 5, 0 added) has 1 reference(s)\n"),
               [] {
                 join(spawn([] {}));
                 spawn([] {});
                 mlirAsyncRuntimeCreateGroup(5);
                 __mlir_execution_engine_destroy();
               });
  expectReport(0, HasSubstr("token 1 (pending) has 2 reference(s)"), newToken);
}

TEST_F(Check, ACycleIsReportedWithWhoWaitsOnWhat) {
  expectReport(
      1,
      AllOf(HasSubstr("async deadlock: these waits can never end"),
            ContainsRegex("host thread [0-9]+ waits for token 2 .pending, a "
                          "result of task 1."),
            ContainsRegex(
                "task 1, on thread [0-9]+, waits for token 1 .pending."),
            HasSubstr("task 2, suspended, waits for token 2")),
      [] {
        void *gate = newToken();
        void *token = spawn([=] { join(gate); });
        after(token, [=] { emplace(gate); });
        join(token);
      });
}

TEST_F(Check, AGroupThatCannotFill) {
  expectError(
      "waits for group 1 (size 3, 1 added, held up by token 2 (pending))", [] {
        void *group = mlirAsyncRuntimeCreateGroup(3);
        mlirAsyncRuntimeAddTokenToGroup(newToken(), group);
        std::thread(joinGroup, group).join();
      });
}

TEST_F(Check, AnEngineThatCannotDrain) {
  expectError("waits for all tasks, to destroy an execution engine", [] {
    execute([] { join(newToken()); });
    __mlir_execution_engine_destroy();
  });
}

TEST_F(Check, ASlowProducerIsNoDeadlock) {
  expectReport(0, IsEmpty(), [] {
    join(spawn([] { std::this_thread::sleep_for(400ms); }));
    void *token = newToken();
    const std::jthread stranger([=] {
      std::this_thread::sleep_for(400ms);
      emplace(token);
    });
    join(token);
  });
}

TEST_F(Check, WithoutProofALongSilenceEarnsAWarning) {
  expectReport(
      0, ContainsRegex("warning: likely async deadlock.*waits for token 1"),
      [] {
        void *token = newToken();
        const std::jthread stranger([=] {
          // Standard error is a file here.
          while (lseek(STDERR_FILENO, 0, SEEK_END) == 0)
            std::this_thread::sleep_for(50ms);
          emplace(token);
        });
        join(token);
      });
}

} // namespace
