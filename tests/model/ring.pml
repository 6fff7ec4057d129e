/* One inbox and the credits of two neighbours that send to it. Names follow include/dcgn/detail/.
 *
 * In every interleaving:
 *   - each message arrives once, whole, and in its sender's order;
 *   - no store lands on a cell that has not been taken, though cells are taken ahead of their turn;
 *   - no sender has more unmatched messages on credit than it has credits;
 *   - a send without credit completes when it is matched, and not before;
 *   - nothing deadlocks, though a sender takes no step for a message once it is posted, and the owner
 *     gives a batch back only at its next poll.
 *
 * Left out:
 *   - Weak memory. All is sequentially consistent, except that a cell's words are stored and loaded in
 *     any order. So this says nothing about fences or scopes.
 *   - Polls and compare-and-swaps that fail. They change nothing, so a spin is a statement that blocks.
 *   - The pool of queue entries, which here never runs dry: each message has its own entry.
 *   - Tags and wildcards; see matching.pml. A receive names any sender that has a message to come.
 *   - Ranks that both send and receive, and more than one send without credit at a time from a sender.
 *   - Payloads outside the cell; see payloads.pml.
 *   - The bits that epochs displace, the comm thread's rings and credits, and aborts.
 *
 * The sizes CELLS, CREDITS and MESSAGES (of each sender) come from -D. With WHOLE_CELLS, a cell is stored and
 * loaded in one step, which leaves fewer states. These are the seeded faults:
 *   FIRST_EPOCH_ONLY    the reader checks the epoch of the first word alone
 *   IGNORE_PARKED       giving a batch back leaves parked tickets in their entries
 *   CREDIT_ON_ARRIVAL   a credit comes back when its cell is taken, matched or not
 *   RELEASE_PAST_LEFT   a batch goes back once its last cell is taken, though an earlier one is left
 *   NEVER_CLOGGED       the reader goes so far ahead that the head can pass two batches at once
 */

#define SENDERS 2
#define NOBODY SENDERS
#define BATCH (CELLS / 2)
#define TOTAL (SENDERS * MESSAGES)

/* Four bits stand for a counter's 32, and a byte for headAndTail's 64. Counters start near their wrap. */
#define RANGE 16
#define WRAP(n) ((n) & (RANGE - 1))
#define IS_POSITIVE(n) (WRAP(n) > 0 && WRAP(n) < RANGE / 2)
#define LESSER(a, b) ((a) < (b) -> (a) : (b))
#define FIRST_TICKET (RANGE - 2 * CELLS)
#define FIRST_CREDIT (RANGE - 1)

#if TOTAL <= 2 * CELLS || TOTAL >= RANGE
#error "the messages must fill more than two laps, and number less than a counter's range"
#endif

/* Messages are numbered from 1. Both words of a cell hold the number, the credit flag and the epoch. */
#define NIL 0
#define MESSAGE(sender, n) (1 + (sender) * MESSAGES + (n))
#define SENDER_OF(message) (((message) - 1) / MESSAGES)
#define EPOCH(ticket) (((ticket) & CELLS) -> 0 : 1)
#define ENCODE(message, onCredit, ticket) ((message) * 4 + (onCredit) * 2 + EPOCH(ticket))
#define MESSAGE_IN(word) ((word) / 4)
#define ON_CREDIT(word) ((word) / 2 % 2)
#define WORD(ticket, i) ring[(ticket) % CELLS * 2 + (i)]
#define IS_CURRENT(ticket, i) (WORD(ticket, i) % 2 == EPOCH(ticket))

typedef QueueEntry {
  byte stored;
  byte heldTicket;
  byte next
}

/* The next ticket, and the oldest cell not given back. */
byte headAndTail = FIRST_TICKET * RANGE + FIRST_TICKET;
byte ring[CELLS * 2];
byte stack[CELLS];             /* Inbox::overflow */
QueueEntry entries[TOTAL + 1]; /* indexed by message */
byte creditsReturned[SENDERS] = FIRST_CREDIT;
bit completions[SENDERS];      /* Inbox::completionsOf */
bit completionBit[SENDERS];    /* of the sender's record */

#define IS_DONE(sender) (completions[sender] == completionBit[sender])

/* Only assertions read this. */
byte unmatchedOnCredit[SENDERS];

/* Taking a cell wipes all but the epochs, so that a store can tell whether it was taken. */
inline storeWord(i) {
  assert(MESSAGE_IN(WORD(ticket, i)) == NIL);
  WORD(ticket, i) = leaving
}

/* Zeroing what is no longer needed, here and below, merges states that behave alike. */
inline forget() {
  ticket = 0; leaving = 0; room = false;
  if
  :: sent == MESSAGES -> creditsSpent = 0; creditsSeen = 0
  :: else
  fi
}

#define CREDIT_IN_HAND (WRAP(creditsSpent - creditsSeen) < CREDITS)

/* The senders are alike, so giving the first ticket to sender 0 loses nothing. */
#define MAY_START (_pid == 0 || headAndTail / RANGE != FIRST_TICKET)

active [SENDERS] proctype sender() {
  byte sent, ticket, leaving;
  byte creditsSpent = FIRST_CREDIT, creditsSeen = FIRST_CREDIT;
  bool room;

end: /* a sender may rest here, since the owner is stuck if a message is missing */
  do
  :: d_step { /* findsCredit */
      sent < MESSAGES && MAY_START;
      creditsSeen = (CREDIT_IN_HAND -> creditsSeen : creditsReturned[_pid])
    }
    d_step { /* Ticket::of; a send without credit first waits for the one before */
      CREDIT_IN_HAND || IS_DONE(_pid);
      ticket = headAndTail / RANGE;
      room = WRAP(ticket - WRAP(headAndTail)) < CELLS;
      headAndTail = (headAndTail + RANGE) & 255;
      leaving = ENCODE(MESSAGE(_pid, sent), CREDIT_IN_HAND, ticket);
      sent++;
      if
      :: CREDIT_IN_HAND ->
        creditsSpent = WRAP(creditsSpent + 1);
        unmatchedOnCredit[_pid]++;
        assert(unmatchedOnCredit[_pid] <= CREDITS)
      :: else -> completionBit[_pid] = !completionBit[_pid]
      fi
    }
    if
#ifdef WHOLE_CELLS
    :: d_step { room; storeWord(0); storeWord(1); forget() }
#else
    :: d_step { room; storeWord(0) }; d_step { storeWord(1); forget() }
    :: d_step { room; storeWord(1) }; d_step { storeWord(0); forget() }
#endif
    :: d_step { /* overflow: the entry is private until the compare-and-swap */
        !room;
        entries[MESSAGE_IN(leaving)].stored = leaving;
        entries[MESSAGE_IN(leaving)].heldTicket = ticket;
        entries[MESSAGE_IN(leaving)].next = stack[ticket % CELLS];
        stack[ticket % CELLS] = MESSAGE_IN(leaving);
        forget()
      }
    fi
  od
}

/* The rest is the owner's. */

/* The first cell that the reader has not passed. */
#define POSITION WRAP(head + ahead)

#ifdef FIRST_EPOCH_ONLY
#define HAS_ARRIVED(i) (i != 0 || IS_CURRENT(POSITION, i))
#else
#define HAS_ARRIVED(i) IS_CURRENT(POSITION, i)
#endif

inline loadWord(i) {
  loaded[i] = WORD(POSITION, i)
}

inline returnCredit(to) {
  creditsReturned[to] = WRAP(creditsReturned[to] + 1)
}

/* Takes the cell that was loaded, which must be its sender's next. Includes Reader::catchUp. */
inline takeCell() {
  assert(arrived == MESSAGE(SENDER_OF(arrived), arrivals[SENDER_OF(arrived)]));
  arrivals[SENDER_OF(arrived)]++;
  unmatched[arrived] = loaded[0];
#ifdef CREDIT_ON_ARRIVAL
  if
  :: ON_CREDIT(loaded[0]) -> returnCredit(SENDER_OF(arrived))
  :: else
  fi;
#endif
  WORD(POSITION, 0) = WORD(POSITION, 0) % 2;
  WORD(POSITION, 1) = WORD(POSITION, 1) % 2;
  taken = taken | 1 << ahead;
  ahead = 0;
  do
  :: taken & 1 -> head = WRAP(head + 1); taken = taken >> 1
  :: else -> break
  od
}

#ifdef NEVER_CLOGGED
#define IS_CLOGGED false
#else
#define IS_CLOGGED (ahead >= BATCH)
#endif

/* The leader starts again at the head, and keeps each cell that it meets. */
inline leaveToLeader() {
  byLeader = true;
  ahead = 0
}

/* The cell that was loaded must be whole. The warp leaves another sender's cell in the ring. */
inline takeOrPass() {
  assert(loaded[0] == loaded[1]);
  arrived = MESSAGE_IN(loaded[0]);
  if
  :: byLeader || SENDER_OF(arrived) == wanted -> takeCell()
  :: else ->
    do
    :: ahead++;
      if
      :: taken >> ahead & 1
      :: else -> break
      fi
    od;
    if
    :: IS_CLOGGED -> leaveToLeader()
    :: else
    fi
  fi;
  arrived = NIL; loaded[0] = 0; loaded[1] = 0
}

/* The envelope that the posted receive takes, or 0. */
#define MATCHING (wanted == NOBODY -> 0 : unmatched[MESSAGE(wanted, matches[wanted])])
#define WAITS (wanted != NOBODY && MATCHING == 0)

inline acknowledge() {
  if
  :: ON_CREDIT(MATCHING) ->
#ifndef CREDIT_ON_ARRIVAL
    returnCredit(wanted);
#endif
    unmatchedOnCredit[wanted]--
  :: else -> assert(!IS_DONE(wanted)); completions[wanted] = !completions[wanted]
  fi;
  unmatched[MESSAGE(wanted, matches[wanted])] = 0;
  matches[wanted]++;
  wanted = NOBODY;
  byLeader = false
}

/* Empties a stack into the owner's list for that cell. */
inline takeStack() {
  entry = stack[ticket % CELLS];
  stack[ticket % CELLS] = NIL;
  do
  :: entry == NIL -> break
  :: else ->
    other = entries[entry].next;
    entries[entry].next = overflowed[ticket % CELLS];
    overflowed[ticket % CELLS] = entry;
    entry = other
  od;
  other = NIL
}

/* If that list has `ticket`, puts its cell in `leaving` and frees the entry. */
inline claimOverflow() {
  entry = (IS_POSITIVE(limit - ticket) -> overflowed[ticket % CELLS] : NIL);
  do
  :: entry != NIL && entries[entry].heldTicket != ticket -> other = entry; entry = entries[entry].next
  :: else -> break
  od;
  if
  :: entry == NIL
  :: else ->
    if
    :: other == NIL -> overflowed[ticket % CELLS] = entries[entry].next
    :: else -> entries[other].next = entries[entry].next
    fi;
    leaving = entries[entry].stored;
    entries[entry].stored = 0; entries[entry].heldTicket = 0; entries[entry].next = NIL
  fi;
  entry = NIL; other = NIL
}

inline nextTicket() {
  leaving = 0;
  ticket = WRAP(ticket + 1);
  claimOverflow()
}

#ifdef RELEASE_PAST_LEFT
#define READ WRAP((head + (taken > 1 -> 2 : 0)) / BATCH * BATCH)
#else
#define READ (head / BATCH * BATCH)
#endif
#define BEFORE WRAP(READ - BATCH)
#define ENDS_BATCH (((READ ^ WRAP(headAndTail)) & BATCH) != 0)

/* Its loop moves the parked cells in. */
inline releaseBatches() {
  d_step {
    WAITS && ENDS_BATCH;
    limit = WRAP(BEFORE + LESSER(WRAP(headAndTail / RANGE - BEFORE), CELLS + BATCH));
    /* This is negative at the wrap, so nothing carries into the ticket. */
    headAndTail = (headAndTail + READ - BEFORE) & 255;
    ticket = WRAP(BEFORE + CELLS);
#ifdef IGNORE_PARKED
    limit = ticket;
#endif
    claimOverflow()
  }
  do
  :: d_step { leaving != 0; storeWord(0); storeWord(1); nextTicket() } /* only the owner loads them */
  :: d_step {
      leaving == 0 && IS_POSITIVE(limit - ticket) && stack[ticket % CELLS] != NIL;
      takeStack();
      claimOverflow()
    }
  :: atomic { !IS_POSITIVE(limit - ticket) -> ticket = 0; limit = 0; break }
  od
}

#define POLLS (WAITS && !ENDS_BATCH)

active proctype owner() {
  byte head = FIRST_TICKET, wanted = NOBODY;
  byte taken, ahead; /* as in Reader */
  bool byLeader;
  byte arrivals[SENDERS], matches[SENDERS], unmatched[TOTAL + 1], overflowed[CELLS];
  byte loaded[2], arrived, ticket, limit, leaving, entry, other;

  /* One blocking receive after another. */
  do
  :: d_step { wanted == NOBODY && matches[0] < MESSAGES; wanted = 0 }
  :: d_step { wanted == NOBODY && matches[1] < MESSAGES; wanted = 1 }
  :: d_step { MATCHING != 0; acknowledge() }
  :: releaseBatches()
  :: d_step { POLLS && ahead != 0; leaveToLeader() } /* the warp has polled for long enough */
#ifdef WHOLE_CELLS
  :: d_step { POLLS && HAS_ARRIVED(0); loadWord(0); loadWord(1); takeOrPass() }
#else
  :: d_step { POLLS && HAS_ARRIVED(0); loadWord(0) }; d_step { HAS_ARRIVED(1); loadWord(1); takeOrPass() }
  :: d_step { POLLS && HAS_ARRIVED(1); loadWord(1) }; d_step { HAS_ARRIVED(0); loadWord(0); takeOrPass() }
#endif
  :: matches[0] + matches[1] == TOTAL -> break
  od;

  /* Every ticket has been read, every send is complete, and no entry is left. */
  atomic {
    assert(head == WRAP(FIRST_TICKET + TOTAL) && headAndTail / RANGE == head);
    for (other : 0 .. SENDERS - 1) { assert(IS_DONE(other) && unmatchedOnCredit[other] == 0) }
    for (entry : 1 .. TOTAL) { assert(entries[entry].stored == 0) }
  }
}
