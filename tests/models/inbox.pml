/* Mirrors micro_thread/sched/internal/inbox.cpp and Scheduler::end_round: two threads post letters to a
 * scheduler that sleeps in its poll whenever it may, and that a socket or a timer may also wake.
 *
 * Checks that the scheduler never stays asleep with a letter undelivered.
 *
 * Leaves out memory orders (spin assumes sequential consistency), withdrawal and close. */

#define POSTERS 2
#define LETTERS_EACH 2

bool locked, has_letters, sleeping, bell;
byte letters, delivered;

inline lock() { atomic { !locked -> locked = true } }
inline unlock() { locked = false }

active [POSTERS] proctype poster() {
  byte posted;
  do
  :: posted == LETTERS_EACH -> break
  :: else ->
    lock();
    letters++;
    has_letters = true;
    if
    :: sleeping -> sleeping = false; bell = true
    :: else
    fi;
    unlock();
    posted++
  od
}

active proctype scheduler() {
  bool may_sleep;
  byte other_events = 2;
  do
  :: lock();
#ifdef FAULT_SLEEP_WITHOUT_A_LOOK
    may_sleep = true;
#else
    may_sleep = letters == 0;
#endif
    sleeping = may_sleep;
    unlock();
    if
    :: atomic { bell || !may_sleep -> bell = false } /* Edge-triggered: the poll takes the event. */
    :: other_events > 0 -> other_events--
    :: other_events > 0 -> /* Or no other event ever comes. */
      other_events = 0;
      atomic { bell || !may_sleep -> bell = false }
    fi;
    sleeping = false;
    if
    :: has_letters ->
      lock();
      d_step { delivered = delivered + letters; letters = 0 }
      has_letters = false;
      unlock()
    :: else
    fi
  od
}

init {
  timeout; /* Nothing else can move. */
  assert(delivered == POSTERS * LETTERS_EACH)
}
