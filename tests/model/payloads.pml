/* The payloads that one sender keeps outside its envelopes, and how a neighbour gives their memory back.
 * Names follow include/dcgn/detail/.
 *
 * A payload waits in a bounce chunk as packets, and its envelope leaves first. Without a free chunk, or if
 * the send is synchronous, it stays in the program's buffer and the send holds a record. The receiver
 * takes the envelopes in any order, and flips a bit for each chunk or record.
 *
 * In every interleaving:
 *   - the receiver reads only its message's data, though chunks are used again and the epoch wraps;
 *   - a send with a record completes when its buffer has been read, and not before;
 *   - nothing deadlocks, and in the end every chunk is free and every send is complete.
 *
 * Left out:
 *   - Weak memory. All is sequentially consistent, except that packets are stored and loaded in any order.
 *   - The inbox; see ring.pml. An envelope arrives in one step.
 *   - Groups of chunks, and payloads that are copied whole before their envelope leaves.
 *
 * The sizes CHUNKS, EPOCHS and MESSAGES come from -D, as do the seeded faults:
 *   IGNORE_EPOCH         the receiver takes any packet that has been stored
 *   RETURN_ON_MATCH      a chunk goes back before its packets have been read
 *   KEEP_STALE           chunks are not cleared after the epoch has wrapped
 *   KEEP_COMPLETION_BIT  a record that is used again expects the bit that completed its last send
 */

#if MESSAGES <= EPOCHS
#error "the messages must take the epoch past its wrap"
#endif

/* Messages are numbered from 1, and a message's data is its number. A chunk has two packets. */
#define NIL 0
#define BIT(n) (1 << (n))
#define ALL_CHUNKS (BIT(CHUNKS) - 1)
#define PACKET(chunk, i) packets[(chunk) * 2 + (i)]

typedef Packet {
  byte data;
  byte epoch
}

typedef Envelope {
  bool isPosted;
  byte request; /* a chunk or a record */
  byte epoch;   /* 0 for a record */
  byte parts    /* a bit for each packet */
}

Packet packets[CHUNKS * 2];
Envelope envelopes[MESSAGES + 1];
byte buffers[2]; /* the program's, for the send in each of two records */
byte sent, bouncesReturned, completions;

#define FREE_CHUNKS (~(taken ^ returned) & ALL_CHUNKS)
#define IS_DONE(record) (((completions ^ completionBits) & BIT(record)) == 0)

/* Includes clearStaleChunks. */
inline takeChunk() {
  do
  :: FREE_CHUNKS & BIT(place) -> break
  :: else -> place++
  od;
  taken = taken ^ BIT(place);
  epoch++;
  if
  :: epoch > EPOCHS -> epoch = 1; stale = ALL_CHUNKS
  :: else
  fi;
#ifndef KEEP_STALE
  if
  :: stale & BIT(place) ->
    stale = stale ^ BIT(place);
    PACKET(place, 0).data = NIL; PACKET(place, 0).epoch = 0;
    PACKET(place, 1).data = NIL; PACKET(place, 1).epoch = 0
  :: else
  fi
#endif
}

inline post(itsEpoch) {
  sent++;
  envelopes[sent].isPosted = true;
  envelopes[sent].request = place;
  envelopes[sent].epoch = itsEpoch;
  envelopes[sent].parts = unstored
}

inline storePacket(i) {
  PACKET(place, i).data = sent;
  PACKET(place, i).epoch = epoch;
  unstored = unstored ^ BIT(i);
  place = (unstored != 0 -> place : 0)
}

inline sendWithRecord(record) {
  buffers[record] = sent + 1;
#ifdef KEEP_COMPLETION_BIT
  completionBits = completionBits | BIT(record);
#else
  completionBits = completionBits ^ BIT(record);
#endif
  place = record;
  post(0);
  place = 0
}

#define MAY_SEND (sent < MESSAGES && unstored == 0)

active proctype sender() {
  byte epoch, place, unstored, completionBits;
  byte taken, returned, stale; /* BouncePool */

  do
  :: d_step { MAY_SEND && returned != bouncesReturned; returned = bouncesReturned }
  :: d_step { MAY_SEND && FREE_CHUNKS != 0; takeChunk(); unstored = 1; post(epoch) }
  :: d_step { MAY_SEND && FREE_CHUNKS != 0; takeChunk(); unstored = 3; post(epoch) }
  :: d_step { unstored & BIT(0); storePacket(0) }
  :: d_step { unstored & BIT(1); storePacket(1) }
  :: d_step { MAY_SEND && buffers[0] == NIL; sendWithRecord(0) }
  :: d_step { MAY_SEND && buffers[0] != NIL && buffers[1] == NIL; sendWithRecord(1) }
  /* Once a send is complete, the program writes its buffer. */
  :: d_step { buffers[0] != NIL && IS_DONE(0); buffers[0] = NIL }
  :: d_step { buffers[1] != NIL && IS_DONE(1); buffers[1] = NIL }
  :: sent == MESSAGES && unstored == 0 && buffers[0] + buffers[1] == NIL && taken == bouncesReturned -> break
  od
}

#define OWN envelopes[message]

#ifdef IGNORE_EPOCH
#define HAS_ARRIVED(i) (PACKET(OWN.request, i).epoch != 0)
#else
#define HAS_ARRIVED(i) (PACKET(OWN.request, i).epoch == OWN.epoch)
#endif

inline loadPacket(i) {
  assert(PACKET(OWN.request, i).data == message);
  OWN.parts = OWN.parts ^ BIT(i)
}

/* Zeroing what is no longer needed merges states that behave alike. */
inline forget() {
  OWN.isPosted = false; OWN.request = 0; OWN.epoch = 0;
  message = NIL;
  received++
}

active proctype receiver() {
  byte message, received, before;

  do
  :: received == MESSAGES -> break
  :: atomic { /* matches any envelope that has come */
      sent > received;
      do
      :: OWN.isPosted -> before = 0; break
      :: before + OWN.isPosted < sent - received -> before = before + OWN.isPosted; message++
      od
    }
    if
    :: d_step { OWN.epoch == 0; assert(buffers[OWN.request] == message) }
      d_step { completions = completions ^ BIT(OWN.request); forget() }
    :: OWN.epoch != 0 ->
#ifdef RETURN_ON_MATCH
      bouncesReturned = bouncesReturned ^ BIT(OWN.request);
#endif
      do
      :: d_step { (OWN.parts & BIT(0)) && HAS_ARRIVED(0); loadPacket(0) }
      :: d_step { (OWN.parts & BIT(1)) && HAS_ARRIVED(1); loadPacket(1) }
      :: d_step { OWN.parts == BIT(1); OWN.parts = 0 } /* a short buffer wants only the first packet */
      :: OWN.parts == 0 -> break
      od;
      atomic {
#ifndef RETURN_ON_MATCH
        bouncesReturned = bouncesReturned ^ BIT(OWN.request);
#endif
        forget()
      }
    fi
  od
}
