/* One inbox and the credits of two neighbours that send to it. Names follow include/dcgn/detail/.
 *
 * In every interleaving:
 *   - each message arrives once, whole, and in its sender's order;
 *   - no store lands on a word that has not been read;
 *   - no sender has more unmatched messages on credit than it has credits;
 *   - a send without credit completes when it is matched, and not before;
 *   - nothing deadlocks, though a sender takes no step for a message once it is posted.
 *
 * Left out:
 *   - Weak memory. All is sequentially consistent, except that a cell's words are stored and loaded in
 *     any order. So this says nothing about fences or scopes.
 *   - Polls and compare-and-swaps that fail. They change nothing, so a spin is a statement that blocks.
 *   - The node pool, which here never runs dry: each message has its own node.
 *   - Tags, contexts and wildcards. A receive names any sender that has a message to come.
 *   - Ranks that both send and receive, and more than one tracked send at a time from a sender.
 *   - The bits that marks displace, payloads outside the cell, bounce buffers, the comm thread's rings
 *     and credits, and aborts.
 *
 * The sizes CELLS, CREDITS and MESSAGES (of each sender) come from -D, as do the seeded faults:
 *   FIRST_MARK_ONLY    the reader checks the mark of the first word alone
 *   IGNORE_PARKED      reopening leaves parked tickets in their nodes
 *   CREDIT_ON_ARRIVAL  a credit comes back when its cell is read, matched or not
 */

#define SENDERS 2
#define NOBODY SENDERS
#define BATCH (CELLS / 2)
#define TOTAL (SENDERS * MESSAGES)

/* Four bits stand for a counter's 32, and a byte for the gate's 64. Counters start near their wrap. */
#define RANGE 16
#define WRAP(n) ((n) & (RANGE - 1))
#define IS_POSITIVE(n) (WRAP(n) > 0 && WRAP(n) < RANGE / 2)
#define LESSER(a, b) ((a) < (b) -> (a) : (b))
#define FIRST_TICKET (RANGE - 2 * CELLS)
#define FIRST_CREDIT (RANGE - 1)

#if TOTAL <= 2 * CELLS || TOTAL >= RANGE
#error "the messages must fill more than two laps, and number less than a counter's range"
#endif

/* Messages are numbered from 1. Both words of a cell hold the number, the credit flag and the mark. */
#define NIL 0
#define MESSAGE(sender, n) (1 + (sender) * MESSAGES + (n))
#define SENDER_OF(message) (((message) - 1) / MESSAGES)
#define MARK(ticket) (((ticket) & CELLS) -> 0 : 1)
#define ENCODE(message, onCredit, ticket) ((message) * 4 + (onCredit) * 2 + MARK(ticket))
#define MESSAGE_IN(word) ((word) / 4)
#define ON_CREDIT(word) ((word) / 2 % 2)
#define WORD(ticket, i) ring[(ticket) % CELLS * 2 + (i)]
#define IS_CURRENT(ticket, i) (WORD(ticket, i) % 2 == MARK(ticket))

typedef Node {
  byte stored;
  byte heldTicket;
  byte next
}

byte gate = FIRST_TICKET * RANGE + FIRST_TICKET; /* the next ticket; the oldest cell not given back */
byte ring[CELLS * 2];
byte stack[CELLS];                               /* Inbox::overflow */
Node nodes[TOTAL + 1];                           /* indexed by message */
byte creditsReturned[SENDERS] = FIRST_CREDIT;
bool moving[SENDERS];                            /* the state of the sender's record */

/* Only assertions read this. */
byte unmatchedOnCredit[SENDERS];

/* A load wipes all of a word but its mark, so that a store can tell whether it was read. */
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
#define MAY_START (_pid == 0 || gate / RANGE != FIRST_TICKET)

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
    d_step { /* takeTicket; a tracked send first waits for the one before */
      CREDIT_IN_HAND || !moving[_pid];
      ticket = gate / RANGE;
      room = WRAP(ticket - WRAP(gate)) < CELLS;
      gate = (gate + RANGE) & 255;
      leaving = ENCODE(MESSAGE(_pid, sent), CREDIT_IN_HAND, ticket);
      sent++;
      if
      :: CREDIT_IN_HAND ->
        creditsSpent = WRAP(creditsSpent + 1);
        unmatchedOnCredit[_pid]++;
        assert(unmatchedOnCredit[_pid] <= CREDITS)
      :: else -> moving[_pid] = true
      fi
    }
    if
    :: d_step { room; storeWord(0) }; d_step { storeWord(1); forget() }
    :: d_step { room; storeWord(1) }; d_step { storeWord(0); forget() }
    :: d_step { /* overflow: the node is private until the compare-and-swap */
        !room;
        nodes[MESSAGE_IN(leaving)].stored = leaving;
        nodes[MESSAGE_IN(leaving)].heldTicket = ticket;
        nodes[MESSAGE_IN(leaving)].next = stack[ticket % CELLS];
        stack[ticket % CELLS] = MESSAGE_IN(leaving);
        forget()
      }
    fi
  od
}

/* The rest is the owner's. */

#ifdef FIRST_MARK_ONLY
#define HAS_ARRIVED(i) (i != 0 || IS_CURRENT(head, i))
#else
#define HAS_ARRIVED(i) IS_CURRENT(head, i)
#endif

inline loadWord(i) {
  loaded[i] = WORD(head, i);
  WORD(head, i) = WORD(head, i) % 2
}

inline returnCredit(to) {
  creditsReturned[to] = WRAP(creditsReturned[to] + 1)
}

/* The cell that was loaded must be whole, and its sender's next. */
inline keepUnmatched() {
  assert(loaded[0] == loaded[1]);
  arrived = MESSAGE_IN(loaded[0]);
  assert(arrived == MESSAGE(SENDER_OF(arrived), arrivals[SENDER_OF(arrived)]));
  arrivals[SENDER_OF(arrived)]++;
  unmatched[arrived] = loaded[0];
#ifdef CREDIT_ON_ARRIVAL
  if
  :: ON_CREDIT(loaded[0]) -> returnCredit(SENDER_OF(arrived))
  :: else
  fi;
#endif
  arrived = NIL; loaded[0] = 0; loaded[1] = 0
}

/* The envelope that the posted receive takes, or 0. */
#define MATCHING (wanted == NOBODY -> 0 : unmatched[MESSAGE(wanted, matches[wanted])])

inline acknowledge() {
  if
  :: ON_CREDIT(MATCHING) ->
#ifndef CREDIT_ON_ARRIVAL
    returnCredit(wanted);
#endif
    unmatchedOnCredit[wanted]--
  :: else -> assert(moving[wanted]); moving[wanted] = false
  fi;
  unmatched[MESSAGE(wanted, matches[wanted])] = 0;
  matches[wanted]++;
  wanted = NOBODY
}

/* Empties a stack into the owner's list for that cell. */
inline takeStack() {
  node = stack[ticket % CELLS];
  stack[ticket % CELLS] = NIL;
  do
  :: node == NIL -> break
  :: else ->
    other = nodes[node].next;
    nodes[node].next = overflowed[ticket % CELLS];
    overflowed[ticket % CELLS] = node;
    node = other
  od;
  other = NIL
}

/* If that list has `ticket`, puts its cell in `leaving` and frees the node. */
inline claimOverflow() {
  node = (IS_POSITIVE(limit - ticket) -> overflowed[ticket % CELLS] : NIL);
  do
  :: node != NIL && nodes[node].heldTicket != ticket -> other = node; node = nodes[node].next
  :: else -> break
  od;
  if
  :: node == NIL
  :: else ->
    if
    :: other == NIL -> overflowed[ticket % CELLS] = nodes[node].next
    :: else -> nodes[other].next = nodes[node].next
    fi;
    leaving = nodes[node].stored;
    nodes[node].stored = 0; nodes[node].heldTicket = 0; nodes[node].next = NIL
  fi;
  node = NIL; other = NIL
}

inline nextTicket() {
  leaving = 0;
  ticket = WRAP(ticket + 1);
  claimOverflow()
}

#define BEFORE WRAP(head - BATCH)

/* Includes reopenInbox, whose loop moves the parked cells in. */
inline consumeInbox() {
  d_step {
    head = WRAP(head + 1);
    if
    :: head % BATCH == 0 ->
      limit = WRAP(BEFORE + LESSER(WRAP(gate / RANGE - BEFORE), CELLS + BATCH));
      gate = (gate + head - BEFORE) & 255; /* negative at the wrap, so nothing carries into the ticket */
      ticket = WRAP(BEFORE + CELLS);
#ifdef IGNORE_PARKED
      limit = ticket;
#endif
      claimOverflow()
    :: else
    fi
  }
  do
  :: d_step { leaving != 0; storeWord(0) }; d_step { storeWord(1); nextTicket() }
  :: d_step { leaving != 0; storeWord(1) }; d_step { storeWord(0); nextTicket() }
  :: d_step {
      leaving == 0 && IS_POSITIVE(limit - ticket) && stack[ticket % CELLS] != NIL;
      takeStack();
      claimOverflow()
    }
  :: atomic { !IS_POSITIVE(limit - ticket) -> ticket = 0; limit = 0; break }
  od
}

#define POLLS (wanted != NOBODY && MATCHING == 0)

active proctype owner() {
  byte head = FIRST_TICKET, wanted = NOBODY;
  byte arrivals[SENDERS], matches[SENDERS], unmatched[TOTAL + 1], overflowed[CELLS];
  byte loaded[2], arrived, ticket, limit, leaving, node, other;

  /* One blocking receive after another. */
  do
  :: d_step { wanted == NOBODY && matches[0] < MESSAGES; wanted = 0 }
  :: d_step { wanted == NOBODY && matches[1] < MESSAGES; wanted = 1 }
  :: d_step { MATCHING != 0; acknowledge() }
  :: if
    :: d_step { POLLS && HAS_ARRIVED(0); loadWord(0) }
      d_step { HAS_ARRIVED(1); loadWord(1); keepUnmatched() }
    :: d_step { POLLS && HAS_ARRIVED(1); loadWord(1) }
      d_step { HAS_ARRIVED(0); loadWord(0); keepUnmatched() }
    fi;
    /* tryReceiveAtOnce returns a credit before it consumes the cell; the leader's loop, after. */
    if
    :: d_step { ON_CREDIT(MATCHING); acknowledge() }; consumeInbox()
    :: consumeInbox()
    fi
  :: matches[0] + matches[1] == TOTAL -> break
  od;

  /* Every ticket has been read, every send is complete, and no node is left. */
  atomic {
    assert(head == WRAP(FIRST_TICKET + TOTAL) && gate / RANGE == head);
    for (other : 0 .. SENDERS - 1) { assert(!moving[other] && unmatchedOnCredit[other] == 0) }
    for (node : 1 .. TOTAL) { assert(nodes[node].stored == 0) }
  }
}
