/* Mirrors micro_thread/service/internal/{ready_queue,worker_pool,service_core}.cpp, with a step for each
 * critical section: two workers and three services, under the latency policy or, with -DFRUGAL, the frugal
 * one. A handler may return, park, or block its thread. It may stay parked or blocked for ever, so a service
 * that depends on it by mistake is seen to be stranded.
 *
 * Checks that a service never has two turns at once, and that no mail waits while a worker could handle it.
 * For the latency policy, checks at every step that no service waits on a sleeping worker, and that a worker
 * with a parked turn takes no service that a clear one could.
 *
 * Leaves out memory orders (spin assumes sequential consistency), the ring (mailbox.pml), alarms, a service's
 * end, quit, and a successor that fails to start. The keeper's delay may end at any moment. */

#define WORKERS 2
#define SERVICES 3
#define MESSAGES 4
#define NONE 255

#ifdef FRUGAL
#define IS_FRUGAL true
#else
#define IS_FRUGAL false
#endif

mtype = { idle, queued, running, running_and_wanted };

/* ReadyQueue. */
chan line = [SERVICES] of { byte };
mtype state[SERVICES] = idle;
byte last_worker[SERVICES];
byte turns[WORKERS];
bool sleeper[WORKERS];
byte clear = WORKERS, asleep, clear_asleep;
bool keeper_will_look;

/* The mailboxes. */
byte mail[SERVICES];
bool watched[SERVICES] = true;

/* The schedulers. */
bool has_claimer[WORKERS] = true;
bool blocked[WORKERS];
byte turn_on[SERVICES] = NONE;
bool resumable[SERVICES];

hidden byte newest, spare; /* Not part of the state, so only for use inside a d_step. */

#define LENGTH len(line)
#define FITS(w) (turns[w] == 0 && sleeper[w])
/* These two are counted afresh, and do not trust the queue's counters. */
#define IS_CLEAR(w) (turn_on[0] != w && turn_on[1] != w && turn_on[2] != w)
#define CLEAR_AWAKE ((IS_CLEAR(0) && !sleeper[0]) + (IS_CLEAR(1) && !sleeper[1]))

#ifdef FAULT_ANY_WORKER_CLAIMS
#define MAY_CLAIM(w) (LENGTH > 0)
#else
#define MAY_CLAIM(w) (LENGTH > (turns[w] == 0 || IS_FRUGAL -> 0 : clear))
#endif

inline check_queue() {
  assert(clear == IS_CLEAR(0) + IS_CLEAR(1));
  assert(asleep == sleeper[0] + sleeper[1] && clear_asleep == FITS(0) + FITS(1));
  assert(IS_FRUGAL || asleep == 0 || LENGTH <= CLEAR_AWAKE)
}

inline wake(w) {
  if
  :: sleeper[w] -> asleep--; clear_asleep = clear_asleep - (turns[w] == 0); sleeper[w] = false
  :: else
  fi
}

inline wake_all() { wake(0); wake(1) }

inline wake_a_clear_worker() {
  for (spare : 1 .. LENGTH) { line?newest; line!newest } /* A full rotation, to read the back. */
  spare = (FITS(last_worker[newest]) -> last_worker[newest] : (FITS(0) -> 0 : 1));
  wake(spare)
}

#define COMING (IS_FRUGAL -> WORKERS - asleep : clear - clear_asleep)

inline wake_workers() {
  if
  :: LENGTH == 0 || asleep == 0
  :: else ->
    do
    :: LENGTH > COMING && clear_asleep > 0 -> wake_a_clear_worker()
    :: else -> break
    od;
    if
    :: IS_FRUGAL && LENGTH <= WORKERS - asleep ->
#ifndef FAULT_KEEPER_IS_NOT_TOLD
      keeper_will_look = true
#endif
    :: !IS_FRUGAL && LENGTH <= clear
    :: else ->
#ifndef FAULT_ONLY_CLEAR_WORKERS_WAKE
      wake_all()
#endif
    fi
  fi;
  check_queue()
}

inline push(s) { state[s] = queued; line!s }

inline make_ready(s) {
  if
  :: state[s] == idle -> push(s); wake_workers()
#if defined(FAULT_RUNNING_SERVICE_IS_QUEUED)
  :: state[s] == running -> push(s); wake_workers()
#elif !defined(FAULT_WANT_IS_FORGOTTEN)
  :: state[s] == running -> state[s] = running_and_wanted
#endif
  :: else
  fi
}

inline claim() {
  if
  :: MAY_CLAIM(me) ->
    assert(IS_FRUGAL || IS_CLEAR(me) || LENGTH > IS_CLEAR(0) + IS_CLEAR(1));
    line?service;
    assert(turn_on[service] == NONE);
    turn_on[service] = me;
    state[service] = running;
    last_worker[service] = me;
    clear = clear - (turns[me] == 0);
    turns[me]++;
#ifdef FAULT_NO_SUCCESSOR
    has_claimer[me] = false;
#endif
    wake_workers()
  :: else ->
    sleeper[me] = true;
    asleep++;
    clear_asleep = clear_asleep + (turns[me] == 0);
    check_queue()
  fi
}

inline end_turn() {
  turn_on[service] = NONE;
  turns[me]--;
  if
  :: turns[me] == 0 -> clear++; clear_asleep = clear_asleep + sleeper[me]
  :: else
  fi;
  if
  :: go_on || state[service] == running_and_wanted -> push(service)
  :: else -> state[service] = idle
  fi;
  wake_workers();
  has_claimer[me] = true;
  service = NONE;
  go_on = false
}

#define CAN_RESUME(s) (resumable[s] && turn_on[s] == me)

/* One thread. Its micro-threads take turns, so the successor claims only when no turn is running. */
proctype worker(byte me) {
  byte service = NONE;
  bool go_on;

schedule:
  if
  :: d_step { has_claimer[me] && !sleeper[me] -> claim() }
    if
    :: service == NONE -> goto schedule
    :: else -> goto next_message
    fi
  :: d_step { CAN_RESUME(0) -> resumable[0] = false; service = 0 }
  :: d_step { CAN_RESUME(1) -> resumable[1] = false; service = 1 }
  :: d_step { CAN_RESUME(2) -> resumable[2] = false; service = 2 }
  fi;

handled:
  if
  :: go_on = true; goto finish /* The budget is spent. */
  :: true
  fi;

next_message:
  atomic {
    if
    :: mail[service] > 0 ->
      mail[service]--;
      if
      :: goto handled
      :: resumable[service] = true; service = NONE; goto schedule
      :: service = NONE; goto schedule /* Parked for ever. */
      :: blocked[me] = true; service = NONE; goto stuck
      fi
    :: else
    fi
  }
  d_step {
#ifndef FAULT_WATCH_IGNORES_MAIL
    go_on = mail[service] > 0;
#endif
    watched[service] = !go_on
  }

finish:
  skip; /* A jump may not land on a d_step. */
  d_step { end_turn() }
  goto schedule;

stuck:
  false
}

/* The services are alike, so the first message may as well go to the first of them, and so on. */
proctype sender() {
  byte sent, service, used;
  do
  :: atomic {
      sent < MESSAGES;
      sent++;
      if
      :: service = 0
      :: used >= 1 -> service = 1
      :: used >= 2 -> service = 2
      fi;
      used = (service == used -> used + 1 : used);
      mail[service]++
    }
    d_step {
      if
      :: watched[service] -> watched[service] = false; make_ready(service)
      :: else
      fi;
      service = 0
    }
  :: break
  od
}

/* A look that would change nothing is not made, so that the model can come to rest. */
proctype keeper() {
  do
  :: d_step {
      keeper_will_look && (LENGTH == 0 || asleep > 0);
      if
      :: LENGTH == 0 -> keeper_will_look = false
      :: LENGTH > 0 && clear_asleep > 0 -> wake_a_clear_worker()
      :: else -> wake_all()
      fi;
      check_queue()
    }
  od
}

#define IS_SERVED(s) (mail[s] == 0 || turn_on[s] != NONE || state[s] == queued)

init {
  atomic { run worker(0); run worker(1); run sender(); run keeper() }
  timeout; /* Nothing else can move. */
  d_step {
    assert(IS_SERVED(0) && IS_SERVED(1) && IS_SERVED(2));
    assert(LENGTH == 0 || (blocked[0] && blocked[1]))
  }
}
