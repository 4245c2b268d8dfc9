/* Mirrors micro_thread/mailbox/detail/{mailbox_core,send_queue,mailbox_wait}.*, with a step for each atomic
 * operation: two senders, a receiver that may stop receiving, deadlines on both sides, and perhaps a close.
 *
 * Checks that no one sleeps while there is mail or room, that each sender's order is kept, and that exactly
 * the accepted messages come out.
 *
 * Leaves out memory orders (spin assumes sequential consistency), a wait on several mailboxes, the outbox,
 * and how a grant reaches its thread, which is inbox.pml. */

#ifdef TWO_SLOTS
#define CAPACITY 2
#else
#define CAPACITY 1
#endif

/* The words, laid out as in MailboxCore. */
#define CLOSED 1
#define RECEIVER_SLEEPS 2
#define TAKE_THE_LOCK 4
#define LINE_WAITS 1
#define ONE 8
#define NO_SLOT 255

#define HAS_FRONT (stamp[received % CAPACITY] == received + 1)
#define IS_FINISHED ((tail & CLOSED) && tail / ONE == received)

/* Sender 0 sends messages 1 and 2, and sender 1 sends message 3. */
#define LAST_MESSAGE 3
#define BIT(message) (1 << (message))

byte tail = TAKE_THE_LOCK, head, known_room, high_water;
byte stamp[CAPACITY], payload[CAPACITY];
bool has_ring, locked, listener, woken;
byte received;
chan line = [2] of { byte };

/* Sets of messages. */
byte accepted, refused, taken;
bool receiver_left;

inline lock() { atomic { !locked -> locked = true } }
inline unlock() { locked = false }

inline find_room() {
  seen = head / ONE;
  if
  :: word / ONE < seen
  :: word / ONE >= seen + CAPACITY -> word = NO_SLOT
  :: else ->
    d_step {
      high_water = (word / ONE - seen + 1 > high_water -> word / ONE - seen + 1 : high_water);
      seen = seen + high_water
    }
    known_room = seen
  fi;
  seen = 0
}

inline reserve(barriers) {
  word = tail;
  do
  :: word & (barriers) -> word = NO_SLOT; break
  :: else ->
    if
    :: word / ONE >= known_room -> find_room()
    :: else
    fi;
    atomic {
      if
      :: word == NO_SLOT -> break
      :: word == tail -> tail = (word & ~RECEIVER_SLEEPS) + ONE; break
      :: else -> word = tail
      fi
    }
  od
}

inline publish(message) {
  d_step {
    assert(payload[word / ONE % CAPACITY] == 0);
    payload[word / ONE % CAPACITY] = message;
    stamp[word / ONE % CAPACITY] = word / ONE + 1
  }
}

inline notify_locked() { d_step { woken = woken || listener; listener = false } }

inline put(message) {
  reserve(CLOSED);
  if
  :: word == NO_SLOT -> placed = false
  :: else ->
    publish(message);
#ifndef FAULT_LOCKED_PUT_IS_SILENT
    if
    :: word & RECEIVER_SLEEPS -> notify_locked()
    :: else
    fi;
#endif
    placed = true
  fi;
  word = 0
}

inline line_is_empty() {
  head = head & ~LINE_WAITS;
  tail = tail & ~TAKE_THE_LOCK
}

/* Adding a message to `accepted` or `refused` is the grant that wakes its sender. */
inline serve_line() {
  do
  :: atomic { line?<first> -> placed = false }
    if
    :: tail & CLOSED -> d_step { line?_; refused = refused | BIT(first); first = 0 }
    :: else ->
      put(first);
      if
      :: d_step { placed -> line?_; accepted = accepted | BIT(first); first = 0; placed = false }
      :: else -> first = 0; break
      fi
    fi
  :: empty(line) ->
    if
    :: has_ring -> line_is_empty()
    :: else
    fi;
    break
  od
}

#define IS_SETTLED(message) ((accepted | refused) & BIT(message))

/* SendQueue::send. */
inline send_locked(message) {
  lock();
  if
  :: tail & CLOSED -> refused = refused | BIT(message)
  :: else ->
    if
    :: !has_ring -> has_ring = true; line_is_empty()
    :: else
    fi;
    if
    :: nempty(line) -> serve_line()
    :: empty(line)
    fi;
    if
    :: empty(line) -> put(message)
    :: nempty(line)
    fi;
    if
    :: d_step { placed -> accepted = accepted | BIT(message); placed = false }
    :: else ->
      line!message;
      tail = tail | TAKE_THE_LOCK;
      head = head | LINE_WAITS;
#ifndef FAULT_NO_LOOK_AFTER_JOINING
      serve_line()
#endif
    fi
  fi;
  unlock();
  if
  :: IS_SETTLED(message)
  :: atomic { has_deadline && !locked && !IS_SETTLED(message) -> locked = true }
    d_step { line??eval(message); refused = refused | BIT(message) }
    serve_line();
    unlock()
  fi
}

proctype sender(byte next, last; bool has_deadline) {
  byte word, seen, first;
  bool placed;
  do
  :: next > last -> break
  :: else ->
    reserve(CLOSED | TAKE_THE_LOCK);
    if
    :: word == NO_SLOT -> word = 0; send_locked(next)
    :: else ->
      publish(next);
      if
      :: atomic { (word & RECEIVER_SLEEPS) && !locked -> notify_locked() }
      :: !(word & RECEIVER_SLEEPS)
      fi;
      d_step { accepted = accepted | BIT(next); word = 0 }
    fi;
    next++
  od
}

inline take() {
  d_step {
    first = payload[received % CAPACITY];
    assert(first != 0 && !(taken & BIT(first)));
    assert(first != 1 || !(taken & BIT(2)));
    taken = taken | BIT(first);
    payload[received % CAPACITY] = 0;
    received++;
    first = 0
  }
  d_step { seen = head & LINE_WAITS; head = head + ONE }
  if
  :: seen -> seen = 0; lock(); serve_line(); unlock()
  :: else
  fi
}

/* Sets `placed` if the watch was. */
inline watch() {
  lock();
  word = tail;
  do
  :: (word & CLOSED) || word / ONE != received -> break
  :: else ->
    atomic {
      if
#ifdef FAULT_WATCH_WITHOUT_SWAP
      :: true ->
#else
      :: word == tail ->
#endif
        tail = tail | RECEIVER_SLEEPS; listener = true; placed = true; break
      :: else -> word = tail
      fi
    }
  od;
  atomic { word = 0; unlock() }
}

inline unwatch() {
  d_step {
    !locked;
    tail = (listener -> tail & ~RECEIVER_SLEEPS : tail);
    listener = false;
    woken = false;
    placed = false
  }
}

proctype receiver(bool has_deadline) {
  byte word, seen, first;
  bool placed;
  do
  :: HAS_FRONT ->
    take();
    if
    :: true
    :: receiver_left = true; break
    fi
  :: else ->
    if
    :: IS_FINISHED -> break
    :: else
    fi;
    watch();
    if
    :: placed ->
      if
      :: woken
      :: has_deadline -> has_deadline = false
      fi
    :: else -> HAS_FRONT || IS_FINISHED /* The code yields and looks again until this holds. */
    fi;
    unwatch()
  od
}

proctype closer() {
  byte word, seen, first;
  bool placed;
  lock();
  tail = tail | CLOSED;
#ifndef FAULT_CLOSE_FORGETS_THE_LINE
  serve_line();
#endif
  notify_locked();
  unlock()
}

init {
  atomic {
    run sender(1, 2, false);
    if
    :: run sender(3, 3, false); run receiver(true)
    :: run sender(3, 3, true); run receiver(false)
    :: run sender(3, 3, false); run receiver(false); run closer()
    fi
  }
  timeout; /* Nothing else can move. */
  d_step {
    assert(!locked && !(accepted & refused) && !(taken & ~accepted));
    assert(len(line) == 0 || (!(tail & CLOSED) && tail / ONE - received == CAPACITY));
    assert(receiver_left || (taken == accepted && tail / ONE == received));
    assert(receiver_left || (accepted | refused) == BIT(LAST_MESSAGE + 1) - 2);
    assert(!(listener && (tail & CLOSED)))
  }
}
