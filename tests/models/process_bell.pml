/* Mirrors micro_thread/mailbox/internal/{sender_state,receiver_state}.cpp, with a step for each access to
 * shared memory: one ring, a receiver, perhaps a close, and a sender that may be killed between any two steps
 * and perhaps replaced.
 *
 * Checks that every accepted message comes out in order, that a live sender never sleeps while there is room
 * or after the close, and that the receiver always learns of the close. A message whose sender died inside
 * `put` was never accepted, and may wait for the next ring.
 *
 * Leaves out memory orders (spin assumes sequential consistency), calls, sizes in bytes, deadlines and the
 * receiver's death. The sender's line holds one message. */

#define CAPACITY 1
#define MESSAGES 3

byte head, tail, slot[CAPACITY];
bool line_waits, putting, closed, receiver_bell, sender_bell;
bool alive = true;

/* All that matters of the count of naps: whether it is odd, and whether the sender's `rung_nap_` equals it. */
bool napping, rung;

byte accepted; /* How far the ring had been filled when `put` last succeeded. */
bool in_line, finished;

#define HAS_ROOM (tail - head < CAPACITY)

inline count_nap() { atomic { napping = !napping; rung = false } }

inline put() {
  placed = HAS_ROOM;
  if
  :: !placed && in_line ->
    line_waits = true;
#ifndef FAULT_NO_LOOK_AFTER_LINE_WAITS
    placed = HAS_ROOM
#endif
  :: else
  fi;
  if
  :: placed ->
#ifndef FAULT_PUT_IS_UNANNOUNCED
    putting = true;
#endif
    placed = !closed;
    if
    :: placed -> slot[tail % CAPACITY] = tail + 1; tail++
    :: else
    fi;
    putting = false
  :: else
  fi;
  if
  :: placed ->
    if
    :: atomic { napping && !rung -> rung = true } receiver_bell = true
    :: else
    fi;
    d_step { accepted = tail; in_line = false }
  :: else
  fi
}

inline send_all() {
  putting = false;
  receiver_bell = true;
  do
  :: closed || tail == MESSAGES -> in_line = false; break
  :: else ->
    put();
    if
    :: placed
    :: !placed && !in_line -> in_line = true
    :: !placed && in_line -> sender_bell; sender_bell = false
    fi
  od
}

proctype sender() {
  bool placed;
  { send_all() } unless { atomic { !alive -> placed = false; in_line = false; rung = false } }
  if
  :: atomic { !alive -> alive = true } send_all() /* A replacement takes the role. */
  :: true
  fi
}

inline try_receive() {
  over = closed;
  if
#ifdef FAULT_DEAD_SENDER_IS_AWAITED
  :: over && putting -> over = false
#else
  :: over && putting -> over = !alive
#endif
  :: else
  fi;
  got = head != tail;
  if
  :: got ->
    assert(slot[head % CAPACITY] == head + 1);
    head++;
    if
    :: line_waits -> line_waits = false; sender_bell = true
    :: else
    fi;
    over = false
  :: else
  fi
}

proctype receiver() {
  bool got, over;
  do
  :: over -> finished = true; break
  :: else ->
    try_receive();
    if
    :: got || over
    :: else ->
      count_nap();
#ifndef FAULT_NO_LOOK_AFTER_NAP
      try_receive();
#endif
      if
      :: got || over
      :: else ->
        if
        /* The code looks every millisecond. Only a look that can find something new is made here. */
#ifdef FAULT_DEAD_SENDER_IS_AWAITED
        :: closed -> head != tail || !putting
#else
        :: closed -> head != tail || !putting || !alive
#endif
        :: else -> receiver_bell; receiver_bell = false
        fi
      fi;
      count_nap()
    fi
  od
}

proctype closer() {
  closed = true;
  sender_bell = true;
  receiver_bell = true
}

proctype killer() { alive = false }

init {
  atomic {
    run sender();
    run receiver();
    if
    :: run closer()
    :: true
    fi;
    if
    :: run killer()
    :: true
    fi
  }
  timeout; /* Nothing else can move. */
  d_step {
    assert(head >= accepted && finished == closed && !in_line);
    assert(closed || !alive || head == MESSAGES)
  }
}
