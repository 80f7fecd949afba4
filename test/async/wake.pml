/* The sleep and wake protocol of async/Pool.cpp and async/Worker.cpp.
 *
 * Each step is one sequentially consistent access or one section under the
 * pool's mutex. All queues are one counter. The monitor is left out, to show
 * that no wake-up depends on it. A task may end, spawn another, block in an
 * await for a while or for good, or keep its worker for good.
 *
 * When nothing can move any more, no task may be queued beside a vacancy. Each
 * OMIT_* macro removes one safeguard, and the check must then fail. */

#define THREADS 3
#define LIMIT 2
#define TASKS 3

byte unsubmitted = TASKS, queued, searchers, waking, blocked;
short vacancies = LIMIT;
bool napping;
bool idle[THREADS] = true;
bool searching[THREADS];

/* The wake itself is `idle` turning false, which the futex compares before it
 * sleeps. */
inline wakeOne(tolerated) {
  atomic {
    if
    :: vacancies > 0 && searchers <= tolerated ->
      if
      :: idle[0] -> other = 0
      :: idle[1] -> other = 1
      :: idle[2] -> other = 2
      fi;
      idle[other] = false; searching[other] = true; other = 0;
      searchers++; waking++; vacancies--
    :: else
    fi
  }
}

inline notify() {
  if
  :: vacancies > 0 -> if :: searchers == 0 -> wakeOne(0) :: else fi
  :: else
  fi
}

inline notifyIfWork() {
  if
  :: vacancies > 0 -> if :: queued > 0 -> notify() :: else fi
  :: else
  fi
}

inline stopSearching() {
  if
  :: atomic { searching[me] -> searching[me] = false; searchers--; others = searchers }
#ifndef OMIT_HAND_OFF
    if
    :: others <= waking ->
      if
      :: vacancies > 0 ->
        if :: queued > 0 -> wakeOne(others); wakeOne(others + 1) :: else fi
      :: else
      fi
    :: else
    fi;
#endif
    others = 0
  :: else
  fi
}

active [THREADS] proctype worker() {
  byte me = _pid, other, others;
asleep:
end:
  !idle[me];
  waking--;
find:
  if
  :: vacancies < 0 -> goto sleep
  :: else
  fi;
  if
  :: atomic { queued > 0 -> queued-- }; stopSearching(); goto work
  /* A steal may fail although there is work. */
  :: atomic { !searching[me] -> searching[me] = true; searchers++ }; goto find
  :: atomic { vacancies <= 0 && !napping -> napping = true };
     stopSearching(); napping = false; goto find
  :: goto sleep
  fi;
sleep:
  atomic { searchers = searchers - searching[me]; searching[me] = false }
  atomic { idle[me] = true; vacancies++ }
#ifndef OMIT_LAST_LOOK
  notifyIfWork();
#endif
  goto asleep;
work:
  if
  :: goto find
  :: atomic { unsubmitted > 0 -> unsubmitted--; queued++ }; notify(); goto work
  :: atomic { blocked < THREADS - LIMIT -> blocked++; vacancies++ }
#ifndef OMIT_SUCCESSOR
     notifyIfWork();
#endif
     if
     :: atomic { blocked--; vacancies-- }; goto work
     :: skip
     fi
  :: skip
  fi
}

active proctype host() {
  byte other;
  do
  :: atomic { unsubmitted > 0 -> unsubmitted--; queued++ }; notify()
  :: break
  od;
  timeout -> assert(queued == 0 || vacancies <= 0)
}
