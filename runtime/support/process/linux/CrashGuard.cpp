// Implements runGuarded with a signal handler that jumps back to the guard of
// the faulting thread.

// The fortified siglongjmp refuses to leave a fiber's stack.
#undef _FORTIFY_SOURCE

#include "runtime/support/process/CrashGuard.h"

#include "runtime/support/Error.h"
#include "runtime/support/ScopeExit.h"
#include "runtime/support/process/ErrorPolicy.h"
#include "runtime/support/process/FaultFilter.h"
#include "runtime/support/process/linux/ProtectionFault.h"

#include <atomic>
#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <pthread.h>

namespace gantry {
namespace {

struct Guard {
  sigjmp_buf resume;
  Crash crash;
};

/// Holds each thread's innermost Guard. A thread_local would not be safe in a
/// signal handler, since its first use in a thread may call malloc.
pthread_key_t guardKey;
struct sigaction earlierActions[NSIG];
std::atomic<FaultFilter> faultFilter;

bool isFiltered(int signal, const siginfo_t *info, void *context) {
  const FaultFilter filter = faultFilter.load();
  if (!filter || signal != SIGSEGV ||
      (info->si_code != SEGV_ACCERR && info->si_code != SEGV_PKUERR))
    return false;
  const ScopeExit restore([before = errno] { errno = before; });
  // This is the bit of x86's page-fault error code that stands for a write.
  constexpr greg_t writeBit = 2;
  const mcontext_t &machine = static_cast<ucontext_t *>(context)->uc_mcontext;
  return filter(static_cast<const char *>(info->si_addr),
                (machine.gregs[REG_ERR] & writeBit) != 0);
}

void passOn(int signal, siginfo_t *info, void *context) {
  const struct sigaction &earlier = earlierActions[signal];
  if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN) {
    sigaction(signal, &earlier, nullptr);
    // A fault happens again on return; a signal that was sent does not.
    if (info->si_code <= 0)
      raise(signal);
  } else if (earlier.sa_flags & SA_SIGINFO) {
    earlier.sa_sigaction(signal, info, context);
  } else {
    earlier.sa_handler(signal);
  }
}

void onSignal(int signal, siginfo_t *info, void *context) {
  if (isFiltered(signal, info, context))
    return;
  auto *guard = static_cast<Guard *>(pthread_getspecific(guardKey));
  if (!guard || info->si_code <= 0)
    return passOn(signal, info, context);
  using enum Crash::Kind;
  Crash &crash = guard->crash;
  crash.kind = signal == SIGSEGV || signal == SIGBUS ? BadAddress : Trap;
  crash.address = info->si_addr;
  if (crash.kind == BadAddress && info->si_code == SI_KERNEL) {
    const auto address = misalignedAddress(*static_cast<ucontext_t *>(context));
    crash.kind = address ? Misaligned : NonCanonical;
    crash.address = reinterpret_cast<const void *>(address.value_or(0));
  }
  siglongjmp(guard->resume, 1);
}

void installHandlers() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    pthread_key_create(&guardKey, nullptr);
    struct sigaction action = {};
    action.sa_sigaction = onSignal;
    // With SA_NODEFER the jump has no signal mask to restore.
    action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK;
    for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP})
      sigaction(signal, &action, &earlierActions[signal]);
  });
}

/// Calls sigsetjmp in a function apart from the owner of `guard`, whose locals
/// would be indeterminate after the jump.
[[gnu::noinline]] bool survives(Guard &guard, void (*body)(void *),
                                void *argument) {
  if (sigsetjmp(guard.resume, 0) != 0)
    return false;
  body(argument);
  return true;
}

} // namespace

std::optional<Crash> runGuarded(void (*body)(void *), void *argument) {
  installHandlers();
  Guard guard;
  const ScopeExit restore([outer = pthread_getspecific(guardKey)] {
    pthread_setspecific(guardKey, outer);
  });
  pthread_setspecific(guardKey, &guard);
  if (survives(guard, body, argument))
    return std::nullopt;
  return std::move(guard.crash);
}

void setFaultFilter(FaultFilter filter) {
  installHandlers();
  faultFilter.store(filter);
}

void abandonGuardedCode(const char *reason) {
  installHandlers();
  auto *guard = static_cast<Guard *>(pthread_getspecific(guardKey));
  if (!guard)
    reportFatalError(reason);
  guard->crash = {Crash::Kind::Abandoned, nullptr, reason};
  siglongjmp(guard->resume, 1);
}

} // namespace gantry
