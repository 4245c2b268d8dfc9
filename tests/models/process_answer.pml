/* Mirrors how a call's answer reaches its caller in micro_thread/mailbox/internal/{sender_calls,receiver_state}.cpp:
 * two callers of one sender, either of which may spin in place of the bell, and a receiver that answers both.
 *
 * Checks that no caller sleeps on after its answer.
 *
 * Leaves out memory orders, deadlines and deaths. A spin may end at any step. */

#define CALLERS 2

bool asked[CALLERS], answered[CALLERS], sleeps[CALLERS], done[CALLERS];
bool is_watching, bell, locked;

inline lock() { atomic { !locked -> locked = true } }

inline review() {
  if
  :: answered[0] -> sleeps[0] = false
  :: else
  fi;
  if
  :: answered[1] -> sleeps[1] = false
  :: else
  fi
}

proctype caller(byte self) {
  asked[self] = true;
  lock();
  if
  :: !is_watching ->
    is_watching = true;
    locked = false;
    lock();
#ifdef FAULT_REVIEW_WHILE_WATCHING
    review();
    is_watching = false
#else
    is_watching = false;
    review()
#endif
  :: true
  fi;
  sleeps[self] = !answered[self];
  locked = false;
  !sleeps[self];
  done[self] = true
}

proctype receiver(byte call) {
  bool rings;
  asked[call];
#ifdef FAULT_RING_BEFORE_STATUS
  rings = !is_watching;
  answered[call] = true;
#else
  answered[call] = true;
  rings = !is_watching;
#endif
  if
  :: rings -> bell = true
  :: else
  fi
}

proctype bell_answerer() {
  do
  :: bell -> lock(); bell = false; review(); locked = false
  od
}

init {
  atomic {
    run caller(0);
    run caller(1);
    run receiver(0);
    run receiver(1);
    run bell_answerer()
  }
  timeout; /* Nothing else can move. */
  assert(done[0] && done[1])
}
