/* Which receive gets which message, where a warp takes cells ahead of their turn and the receives lie in three
 * places: the window, the queues and a blocking receive's first step. Names follow include/dcgn/detail/.
 *
 * Beside the engine runs MPI's rule, which pairs each message and each receive with the oldest that it fits
 * as soon as it is made. In every interleaving the engine makes those pairs and no others, so the oldest
 * posted receive gets each message, in the sender's order.
 *
 * Left out:
 *   - How cells are stored and given back; see ring.pml. A message arrives in one step.
 *   - How the queues are linked, communicators, the downlink, and cancel.
 *
 * The sizes LANES, RECEIVES and MESSAGES come from -D, as do the seeded faults:
 *   LOWEST_LANE              the window's first lane that fits wins, whatever its age
 *   WINDOW_PASSES_QUEUES     a receive enters the window although a queued one competes with it
 *   BLOCKING_PASSES_WINDOW   a blocking receive takes a cell without asking the window
 *   SKIPS_LEFT_CELLS         a pass that takes every cell goes on from where the last one stopped
 */

/* A key is a source and a tag. */
#define ANY 3
#define KEY(source, tag) ((source) * 4 + (tag))
#define SOURCE(key) ((key) / 4)
#define TAG(key) ((key) % 4)
#define PART_FITS(wanted, part) ((wanted) == ANY || (wanted) == (part))
#define FITS(m, r) \
  (PART_FITS(SOURCE(wants[r]), SOURCE(keys[m])) && PART_FITS(TAG(wants[r]), TAG(keys[m])))

/* Messages and receives are numbered from 1, in the order of their making. */
#define NIL 0

/* Where one is. A receive in the window has its lane, from 1. */
#define NOWHERE 0
#define IN_RING 1
#define UNEXPECTED 2
#define QUEUED (LANES + 1)
#define BLOCKING_LANE (LANES + 2)
#define FIRST_STEP (LANES + 3)
#define IN_WINDOW(r) (posted[r] != NOWHERE && posted[r] <= LANES || posted[r] == BLOCKING_LANE)

byte sent, keys[MESSAGES + 1], places[MESSAGES + 1];
byte made, wants[RECEIVES + 1], posted[RECEIVES + 1];
byte passed;   /* the last message that the warp has left in the ring */
bool isBlocked; /* in the newest receive */

/* MPI's rule. Only assertions read these. */
byte owedTo[MESSAGES + 1];
bool isOwed[RECEIVES + 1];

hidden byte i, message, receive, lane;

/* Sets `found` to the least `i` up to `last` for which the condition holds, or to NIL. */
#define FIND(found, last, condition) \
  found = NIL; i = last; \
  do \
  :: i == NIL -> break \
  :: else -> found = ((condition) -> i : found); i-- \
  od

inline owe() {
  if
  :: message != NIL && receive != NIL -> owedTo[message] = receive; isOwed[receive] = true
  :: else
  fi
}

/* Zeroing what is no longer needed merges states that behave alike. */
inline deliver() {
  assert(owedTo[message] == receive);
  if
  :: isBlocked && receive == made -> passed = NIL; isBlocked = false
  :: else
  fi;
  keys[message] = 0; places[message] = NOWHERE; owedTo[message] = NIL;
  wants[receive] = 0; posted[receive] = NOWHERE; isOwed[receive] = false
}

inline send(key) {
  sent++;
  keys[sent] = key;
  places[sent] = IN_RING;
  message = sent;
  FIND(receive, made, posted[i] != NOWHERE && !isOwed[i] && FITS(sent, i));
  owe()
}

/* Sets `receive` to a queued one that competes with the newest; see mayPassQueues. */
inline findRival() {
  FIND(receive, made, posted[i] == QUEUED &&
       (SOURCE(wants[made]) == ANY || PART_FITS(SOURCE(wants[i]), SOURCE(wants[made]))))
}

inline findFreeLane() {
  lane = 0;
  do
  :: lane++;
    FIND(receive, made, posted[i] == lane);
    if
    :: receive == NIL || lane == QUEUED -> break
    :: else
    fi
  od
}

inline post(key, blocks) {
  made++;
  wants[made] = key;
  receive = made;
  FIND(message, sent, places[i] != NOWHERE && owedTo[i] == NIL && FITS(i, made));
  owe();

  FIND(message, sent, places[i] == UNEXPECTED && FITS(i, made));
  if
  :: message != NIL -> deliver()
  :: message == NIL && blocks -> findRival(); isBlocked = true; posted[made] = (receive != NIL -> QUEUED : FIRST_STEP)
  :: else ->
    findFreeLane();
#ifndef WINDOW_PASSES_QUEUES
    findRival();
    lane = (receive != NIL -> QUEUED : lane);
#endif
    posted[made] = lane
  fi
}

inline nextCell() {
  FIND(message, sent, i > passed && places[i] == IN_RING)
}

inline findInWindow() {
#ifdef LOWEST_LANE
  FIND(receive, made, posted[i] == 1 && FITS(message, i));
  if
  :: receive == NIL -> FIND(receive, made, IN_WINDOW(i) && FITS(message, i))
  :: else
  fi
#else
  FIND(receive, made, IN_WINDOW(i) && FITS(message, i))
#endif
}

/* Window::matchEach */
inline findPosted() {
  findInWindow();
  if
  :: receive == NIL -> FIND(receive, made, posted[i] == QUEUED && FITS(message, i))
  :: else
  fi
}

/* postBlocking. The engine starts again from the ring's head. */
inline leaveFirstStep() {
  posted[made] = BLOCKING_LANE;
  passed = NIL
}

/* Progress::takeCells, while the wait is selective. */
inline takeWanted() {
  nextCell();
  if
  :: message != NIL ->
    findPosted();
    if
    :: receive != NIL -> deliver()
    :: else -> passed = message
    fi
  :: else
  fi
}

/* BlockingReceive::await */
inline takeInFirstStep() {
  nextCell();
  if
  :: message == NIL
  :: message != NIL && !FITS(message, made) -> passed = message
  :: else ->
#ifdef BLOCKING_PASSES_WINDOW
    receive = NIL;
#else
    findInWindow();
#endif
    if
    :: receive == NIL -> receive = made; deliver()
    :: else -> leaveFirstStep()
    fi
  fi
}

/* The same otherwise, with serveArrivals. */
inline takeAny() {
#ifndef SKIPS_LEFT_CELLS
  passed = NIL;
#endif
  nextCell();
  if
  :: message != NIL ->
    findPosted();
    if
    :: receive != NIL -> deliver()
    :: else -> assert(owedTo[message] == NIL); places[message] = UNEXPECTED
    fi
  :: else
  fi
}

#define IN_FIRST_STEP (posted[made] == FIRST_STEP)
#define MAY_POST (made < RECEIVES && !isBlocked && passed == NIL)
#define SENDS(source, tag) d_step { sent < MESSAGES; send(KEY(source, tag)) }
#define POSTS(source, tag) \
  if \
  :: d_step { MAY_POST; post(KEY(source, tag), false) } \
  :: d_step { MAY_POST; post(KEY(source, tag), true) } \
  fi

/* Two sources send, and only the first uses two tags. */
active proctype ranks() {
end: /* a receive may never get a message */
  do
  :: SENDS(0, 0)
  :: SENDS(0, 1)
  :: SENDS(1, 0)
  :: POSTS(0, 0)
  :: POSTS(0, 1)
  :: POSTS(0, ANY)
  :: POSTS(1, 0)
  :: POSTS(ANY, 0)
  :: POSTS(ANY, ANY)
  :: d_step { !IN_FIRST_STEP; takeWanted() }
  :: d_step { !IN_FIRST_STEP; takeAny() }
  :: d_step { !IN_FIRST_STEP && passed != NIL; passed = NIL } /* the warp leaves its passes */
  :: d_step { IN_FIRST_STEP; takeInFirstStep() }
  :: d_step { IN_FIRST_STEP; leaveFirstStep() }
  od
}
