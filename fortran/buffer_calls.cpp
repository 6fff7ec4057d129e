// The Fortran module's calls that have a buffer.
#include "arguments.hpp"
#include "flaws.hpp"

namespace dcgn::fortran {

using c::commOf;

/// The Fortran type dcgn_message.
struct HeldMessage {
  int peer, tag;
  Section section;
  dcgn_count count;
  dcgn_datatype datatype;
  Flaw flaw;
};
static_assert(sizeof(HeldMessage) == 36 * sizeof(std::int64_t));

namespace {

/// `described` holds the datatypes.
std::vector<dcgn_message> messagesOf(const HeldMessage* given, int count, std::deque<Described>& described) {
  std::vector<dcgn_message> messages;
  for (int i = 0; i < count; ++i) {
    const HeldMessage& each = given[i];
    if (each.peer == DCGN_PROC_NULL) {
      messages.push_back({nullptr, 0, DCGN_BYTE, DCGN_PROC_NULL, 0});
      continue;
    }
    check(each.flaw);
    const Described& side =
        described.emplace_back(each.section, each.count, each.datatype, Packed::read, nullptr);
    messages.push_back({side.data, side.count, side.datatype, each.peer, each.tag});
  }
  return messages;
}

}  // namespace

extern "C" {

/// A count that is no integer becomes a negative one, which the exchange refuses.
HeldMessage dcgnFortranMessage(Any buf, Any count, const dcgn_datatype& datatype, const int& peer,
                               const int& tag, const Flaw& flaw) {
  HeldMessage message{peer, tag, Section::of(buf), -1, datatype, flaw};
  c::guarded("dcgn_message", [&] { message.count = integerOf(count, "count"); });
  return message;
}

void dcgnFortranExchangeCreate(const int& sendcount, const HeldMessage sends[], const int& recvcount,
                               const HeldMessage receives[], const dcgn_comm& comm, dcgn_exchange* exchange,
                               int* ierror) {
  finish("dcgn_exchange_create", ierror, [&] {
    std::deque<Described> described;
    const auto out = messagesOf(sends, sendcount, described), in = messagesOf(receives, recvcount, described);
    return dcgn_exchange_create(sendcount, out.data(), recvcount, in.data(), comm, exchange);
  });
}

void dcgnFortranSend(Any buf, Any count, const dcgn_datatype& datatype, const int& dest, const int& tag,
                     const dcgn_comm& comm, int* ierror) {
  finish("dcgn_send", ierror, [&] {
    const Described side(Section::of(buf), integerOf(count, "count"), datatype, Packed::read, &commOf(comm));
    return dcgn_send(side.data, side.count, side.datatype, dest, tag, comm);
  });
}

void dcgnFortranSsend(Any buf, Any count, const dcgn_datatype& datatype, const int& dest, const int& tag,
                      const dcgn_comm& comm, int* ierror) {
  finish("dcgn_ssend", ierror, [&] {
    const Described side(Section::of(buf), integerOf(count, "count"), datatype, Packed::read, &commOf(comm));
    return dcgn_ssend(side.data, side.count, side.datatype, dest, tag, comm);
  });
}

void dcgnFortranRecv(Any buf, Any count, const dcgn_datatype& datatype, const int& source, const int& tag,
                     const dcgn_comm& comm, dcgn_status* status, int* ierror) {
  finish("dcgn_recv", ierror, [&] {
    const Described side(Section::of(buf), integerOf(count, "count"), datatype, Packed::written,
                         &commOf(comm));
    return dcgn_recv(side.data, side.count, side.datatype, source, tag, comm, statusOf(status));
  });
}

void dcgnFortranSendrecv(Any sendbuf, Any sendcount, const dcgn_datatype& sendtype, const int& dest,
                         const int& sendtag, Any recvbuf, Any recvcount, const dcgn_datatype& recvtype,
                         const int& source, const int& recvtag, const dcgn_comm& comm, dcgn_status* status,
                         int* ierror) {
  finish("dcgn_sendrecv", ierror, [&] {
    const Described out(Section::of(sendbuf), integerOf(sendcount, "count"), sendtype, Packed::read,
                        &commOf(comm));
    const Described in(Section::of(recvbuf), integerOf(recvcount, "count"), recvtype, Packed::written,
                       &commOf(comm));
    return dcgn_sendrecv(out.data, out.count, out.datatype, dest, sendtag, in.data, in.count, in.datatype,
                         source, recvtag, comm, statusOf(status));
  });
}

void dcgnFortranSendrecvReplace(Any buf, Any count, const dcgn_datatype& datatype, const int& dest,
                                const int& sendtag, const int& source, const int& recvtag,
                                const dcgn_comm& comm, dcgn_status* status, int* ierror) {
  finish("dcgn_sendrecv_replace", ierror, [&] {
    const Described side(Section::of(buf), integerOf(count, "count"), datatype, Packed::written,
                         &commOf(comm));
    return dcgn_sendrecv_replace(side.data, side.count, side.datatype, dest, sendtag, source, recvtag, comm,
                                 statusOf(status));
  });
}

void dcgnFortranIsend(Any buf, Any count, const dcgn_datatype& datatype, const int& dest, const int& tag,
                      const dcgn_comm& comm, dcgn_request* request, int* ierror) {
  finish("dcgn_isend", ierror, [&] {
    const Described side(Section::of(buf), integerOf(count, "count"), datatype, Packed::read, nullptr);
    return dcgn_isend(side.data, side.count, side.datatype, dest, tag, comm, request);
  });
}

void dcgnFortranIssend(Any buf, Any count, const dcgn_datatype& datatype, const int& dest, const int& tag,
                       const dcgn_comm& comm, dcgn_request* request, int* ierror) {
  finish("dcgn_issend", ierror, [&] {
    const Described side(Section::of(buf), integerOf(count, "count"), datatype, Packed::read, nullptr);
    return dcgn_issend(side.data, side.count, side.datatype, dest, tag, comm, request);
  });
}

void dcgnFortranIrecv(Any buf, Any count, const dcgn_datatype& datatype, const int& source, const int& tag,
                      const dcgn_comm& comm, dcgn_request* request, int* ierror) {
  finish("dcgn_irecv", ierror, [&] {
    const Described side(Section::of(buf), integerOf(count, "count"), datatype, Packed::written, nullptr);
    return dcgn_irecv(side.data, side.count, side.datatype, source, tag, comm, request);
  });
}

void dcgnFortranBcast(Any buffer, Any count, const dcgn_datatype& datatype, const int& root,
                      const dcgn_comm& comm, int* ierror) {
  finish("dcgn_bcast", ierror, [&] {
    Packed out(Section::of(buffer), Packed::written, &commOf(comm));
    const dcgn_count n = integerOf(count, "count");
    return dcgn_bcast(out.onePart(n, datatype), n, datatype, root, comm);
  });
}

void dcgnFortranReduce(Any sendbuf, Any recvbuf, Any count, const dcgn_datatype& datatype, const dcgn_op& op,
                       const int& root, const dcgn_comm& comm, int* ierror) {
  finish("dcgn_reduce", ierror, [&] {
    Packed in(Section::of(sendbuf), Packed::read, &commOf(comm));
    Packed out(Section::atRoot(recvbuf, root, comm), Packed::written, &commOf(comm));
    const dcgn_count n = integerOf(count, "count");
    return dcgn_reduce(in.onePart(n, datatype), out.onePart(n, datatype), n, datatype, op, root, comm);
  });
}

void dcgnFortranAllreduce(Any sendbuf, Any recvbuf, Any count, const dcgn_datatype& datatype,
                          const dcgn_op& op, const dcgn_comm& comm, int* ierror) {
  finish("dcgn_allreduce", ierror, [&] {
    Packed in(Section::of(sendbuf), Packed::read, &commOf(comm));
    Packed out(Section::of(recvbuf), Packed::written, &commOf(comm));
    const dcgn_count n = integerOf(count, "count");
    return dcgn_allreduce(in.onePart(n, datatype), out.onePart(n, datatype), n, datatype, op, comm);
  });
}

void dcgnFortranScan(Any sendbuf, Any recvbuf, Any count, const dcgn_datatype& datatype, const dcgn_op& op,
                     const dcgn_comm& comm, int* ierror) {
  finish("dcgn_scan", ierror, [&] {
    Packed in(Section::of(sendbuf), Packed::read, &commOf(comm));
    Packed out(Section::of(recvbuf), Packed::written, &commOf(comm));
    const dcgn_count n = integerOf(count, "count");
    return dcgn_scan(in.onePart(n, datatype), out.onePart(n, datatype), n, datatype, op, comm);
  });
}

void dcgnFortranExscan(Any sendbuf, Any recvbuf, Any count, const dcgn_datatype& datatype, const dcgn_op& op,
                       const dcgn_comm& comm, int* ierror) {
  finish("dcgn_exscan", ierror, [&] {
    Packed in(Section::of(sendbuf), Packed::read, &commOf(comm));
    Packed out(Section::of(recvbuf), Packed::written, &commOf(comm));
    const dcgn_count n = integerOf(count, "count");
    return dcgn_exscan(in.onePart(n, datatype), out.onePart(n, datatype), n, datatype, op, comm);
  });
}

void dcgnFortranReduceScatterBlock(Any sendbuf, Any recvbuf, Any recvcount, const dcgn_datatype& datatype,
                                   const dcgn_op& op, const dcgn_comm& comm, int* ierror) {
  finish("dcgn_reduce_scatter_block", ierror, [&] {
    Packed in(Section::of(sendbuf), Packed::read, &commOf(comm));
    Packed out(Section::of(recvbuf), Packed::written, &commOf(comm));
    const dcgn_count received = integerOf(recvcount, "count");
    void* const result =
        in.data() == DCGN_IN_PLACE ? out.equalParts(received, datatype) : out.onePart(received, datatype);
    return dcgn_reduce_scatter_block(in.equalParts(received, datatype), result, received, datatype, op, comm);
  });
}

void dcgnFortranGather(Any sendbuf, Any sendcount, const dcgn_datatype& sendtype, Any recvbuf, Any recvcount,
                       const dcgn_datatype& recvtype, const int& root, const dcgn_comm& comm, int* ierror) {
  finish("dcgn_gather", ierror, [&] {
    Packed in(Section::of(sendbuf), Packed::read, &commOf(comm));
    Packed out(Section::atRoot(recvbuf, root, comm), Packed::written, &commOf(comm));
    const dcgn_count sent = integerOf(sendcount, "count"), received = integerOf(recvcount, "count");
    return dcgn_gather(in.onePart(sent, sendtype), sent, sendtype, out.equalParts(received, recvtype),
                       received, recvtype, root, comm);
  });
}

void dcgnFortranScatter(Any sendbuf, Any sendcount, const dcgn_datatype& sendtype, Any recvbuf, Any recvcount,
                        const dcgn_datatype& recvtype, const int& root, const dcgn_comm& comm, int* ierror) {
  finish("dcgn_scatter", ierror, [&] {
    Packed in(Section::atRoot(sendbuf, root, comm), Packed::read, &commOf(comm));
    Packed out(Section::of(recvbuf), Packed::written, &commOf(comm));
    const dcgn_count sent = integerOf(sendcount, "count"), received = integerOf(recvcount, "count");
    return dcgn_scatter(in.equalParts(sent, sendtype), sent, sendtype, out.onePart(received, recvtype),
                        received, recvtype, root, comm);
  });
}

void dcgnFortranAllgather(Any sendbuf, Any sendcount, const dcgn_datatype& sendtype, Any recvbuf,
                          Any recvcount, const dcgn_datatype& recvtype, const dcgn_comm& comm, int* ierror) {
  finish("dcgn_allgather", ierror, [&] {
    Packed in(Section::of(sendbuf), Packed::read, &commOf(comm));
    Packed out(Section::of(recvbuf), Packed::written, &commOf(comm));
    const dcgn_count sent = integerOf(sendcount, "count"), received = integerOf(recvcount, "count");
    return dcgn_allgather(in.onePart(sent, sendtype), sent, sendtype, out.equalParts(received, recvtype),
                          received, recvtype, comm);
  });
}

void dcgnFortranAlltoall(Any sendbuf, Any sendcount, const dcgn_datatype& sendtype, Any recvbuf,
                         Any recvcount, const dcgn_datatype& recvtype, const dcgn_comm& comm, int* ierror) {
  finish("dcgn_alltoall", ierror, [&] {
    Packed in(Section::of(sendbuf), Packed::read, &commOf(comm));
    Packed out(Section::of(recvbuf), Packed::written, &commOf(comm));
    const dcgn_count sent = integerOf(sendcount, "count"), received = integerOf(recvcount, "count");
    return dcgn_alltoall(in.equalParts(sent, sendtype), sent, sendtype, out.equalParts(received, recvtype),
                         received, recvtype, comm);
  });
}

void dcgnFortranGatherv(Any sendbuf, Any sendcount, const dcgn_datatype& sendtype, Any recvbuf,
                        const int recvcounts[], const int displs[], const dcgn_datatype& recvtype,
                        const int& root, const dcgn_comm& comm, int* ierror) {
  finish("dcgn_gatherv", ierror, [&] {
    Packed in(Section::of(sendbuf), Packed::read, &commOf(comm));
    Packed out(Section::atRoot(recvbuf, root, comm), Packed::written, &commOf(comm));
    const dcgn_count sent = integerOf(sendcount, "count");
    return dcgn_gatherv(in.onePart(sent, sendtype), sent, sendtype,
                        out.varyingParts(recvcounts, displs, recvtype), recvcounts, displs, recvtype, root,
                        comm);
  });
}

void dcgnFortranScatterv(Any sendbuf, const int sendcounts[], const int displs[],
                         const dcgn_datatype& sendtype, Any recvbuf, Any recvcount,
                         const dcgn_datatype& recvtype, const int& root, const dcgn_comm& comm, int* ierror) {
  finish("dcgn_scatterv", ierror, [&] {
    Packed in(Section::atRoot(sendbuf, root, comm), Packed::read, &commOf(comm));
    Packed out(Section::of(recvbuf), Packed::written, &commOf(comm));
    const dcgn_count received = integerOf(recvcount, "count");
    return dcgn_scatterv(in.varyingParts(sendcounts, displs, sendtype), sendcounts, displs, sendtype,
                         out.onePart(received, recvtype), received, recvtype, root, comm);
  });
}

void dcgnFortranAllgatherv(Any sendbuf, Any sendcount, const dcgn_datatype& sendtype, Any recvbuf,
                           const int recvcounts[], const int displs[], const dcgn_datatype& recvtype,
                           const dcgn_comm& comm, int* ierror) {
  finish("dcgn_allgatherv", ierror, [&] {
    Packed in(Section::of(sendbuf), Packed::read, &commOf(comm));
    Packed out(Section::of(recvbuf), Packed::written, &commOf(comm));
    const dcgn_count sent = integerOf(sendcount, "count");
    return dcgn_allgatherv(in.onePart(sent, sendtype), sent, sendtype,
                           out.varyingParts(recvcounts, displs, recvtype), recvcounts, displs, recvtype,
                           comm);
  });
}

void dcgnFortranAlltoallv(Any sendbuf, const int sendcounts[], const int sdispls[],
                          const dcgn_datatype& sendtype, Any recvbuf, const int recvcounts[],
                          const int rdispls[], const dcgn_datatype& recvtype, const dcgn_comm& comm,
                          int* ierror) {
  finish("dcgn_alltoallv", ierror, [&] {
    Packed in(Section::of(sendbuf), Packed::read, &commOf(comm));
    Packed out(Section::of(recvbuf), Packed::written, &commOf(comm));
    return dcgn_alltoallv(in.varyingParts(sendcounts, sdispls, sendtype), sendcounts, sdispls, sendtype,
                          out.varyingParts(recvcounts, rdispls, recvtype), recvcounts, rdispls, recvtype,
                          comm);
  });
}

void dcgnFortranIbcast(Any buffer, Any count, const dcgn_datatype& datatype, const int& root,
                       const dcgn_comm& comm, dcgn_request* request, int* ierror) {
  finish("dcgn_ibcast", ierror, [&] {
    Packed out(Section::of(buffer), Packed::written, nullptr);
    return dcgn_ibcast(out.data(), integerOf(count, "count"), datatype, root, comm, request);
  });
}

void dcgnFortranIreduce(Any sendbuf, Any recvbuf, Any count, const dcgn_datatype& datatype, const dcgn_op& op,
                        const int& root, const dcgn_comm& comm, dcgn_request* request, int* ierror) {
  finish("dcgn_ireduce", ierror, [&] {
    Packed in(Section::of(sendbuf), Packed::read, nullptr);
    Packed out(Section::atRoot(recvbuf, root, comm), Packed::written, nullptr);
    return dcgn_ireduce(in.data(), out.data(), integerOf(count, "count"), datatype, op, root, comm, request);
  });
}

void dcgnFortranIallreduce(Any sendbuf, Any recvbuf, Any count, const dcgn_datatype& datatype,
                           const dcgn_op& op, const dcgn_comm& comm, dcgn_request* request, int* ierror) {
  finish("dcgn_iallreduce", ierror, [&] {
    Packed in(Section::of(sendbuf), Packed::read, nullptr);
    Packed out(Section::of(recvbuf), Packed::written, nullptr);
    return dcgn_iallreduce(in.data(), out.data(), integerOf(count, "count"), datatype, op, comm, request);
  });
}

void dcgnFortranIgather(Any sendbuf, Any sendcount, const dcgn_datatype& sendtype, Any recvbuf, Any recvcount,
                        const dcgn_datatype& recvtype, const int& root, const dcgn_comm& comm,
                        dcgn_request* request, int* ierror) {
  finish("dcgn_igather", ierror, [&] {
    Packed in(Section::of(sendbuf), Packed::read, nullptr);
    Packed out(Section::atRoot(recvbuf, root, comm), Packed::written, nullptr);
    return dcgn_igather(in.data(), integerOf(sendcount, "count"), sendtype, out.data(),
                        integerOf(recvcount, "count"), recvtype, root, comm, request);
  });
}

void dcgnFortranIscatter(Any sendbuf, Any sendcount, const dcgn_datatype& sendtype, Any recvbuf,
                         Any recvcount, const dcgn_datatype& recvtype, const int& root, const dcgn_comm& comm,
                         dcgn_request* request, int* ierror) {
  finish("dcgn_iscatter", ierror, [&] {
    Packed in(Section::atRoot(sendbuf, root, comm), Packed::read, nullptr);
    Packed out(Section::of(recvbuf), Packed::written, nullptr);
    return dcgn_iscatter(in.data(), integerOf(sendcount, "count"), sendtype, out.data(),
                         integerOf(recvcount, "count"), recvtype, root, comm, request);
  });
}

void dcgnFortranIallgather(Any sendbuf, Any sendcount, const dcgn_datatype& sendtype, Any recvbuf,
                           Any recvcount, const dcgn_datatype& recvtype, const dcgn_comm& comm,
                           dcgn_request* request, int* ierror) {
  finish("dcgn_iallgather", ierror, [&] {
    Packed in(Section::of(sendbuf), Packed::read, nullptr);
    Packed out(Section::of(recvbuf), Packed::written, nullptr);
    return dcgn_iallgather(in.data(), integerOf(sendcount, "count"), sendtype, out.data(),
                           integerOf(recvcount, "count"), recvtype, comm, request);
  });
}

void dcgnFortranIalltoall(Any sendbuf, Any sendcount, const dcgn_datatype& sendtype, Any recvbuf,
                          Any recvcount, const dcgn_datatype& recvtype, const dcgn_comm& comm,
                          dcgn_request* request, int* ierror) {
  finish("dcgn_ialltoall", ierror, [&] {
    Packed in(Section::of(sendbuf), Packed::read, nullptr);
    Packed out(Section::of(recvbuf), Packed::written, nullptr);
    return dcgn_ialltoall(in.data(), integerOf(sendcount, "count"), sendtype, out.data(),
                          integerOf(recvcount, "count"), recvtype, comm, request);
  });
}

void dcgnFortranIalltoallv(Any sendbuf, const int sendcounts[], const int sdispls[],
                           const dcgn_datatype& sendtype, Any recvbuf, const int recvcounts[],
                           const int rdispls[], const dcgn_datatype& recvtype, const dcgn_comm& comm,
                           dcgn_request* request, int* ierror) {
  finish("dcgn_ialltoallv", ierror, [&] {
    Packed in(Section::of(sendbuf), Packed::read, nullptr);
    Packed out(Section::of(recvbuf), Packed::written, nullptr);
    return dcgn_ialltoallv(in.data(), sendcounts, sdispls, sendtype, out.data(), recvcounts, rdispls,
                           recvtype, comm, request);
  });
}

}  // extern "C"

}  // namespace dcgn::fortran
