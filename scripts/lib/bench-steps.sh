#!/usr/bin/env bash
# Sourced: the steps of scripts/bench, whose names benchmarks/report/ knows.
# step NEEDS NAME PROCESSES[-bound] PROGRAM ARGUMENT...    no word may hold a space
# NEEDS is cpu or gpu; or a GPU and the MPI of --cuda-mpi, without CUDA IPC (cuda-mpi) or with it (cuda-ipc).

like_a_twin=(--cpu-ranks 0 --slots-per-gpu 1)

bench_steps() {
  local sizes=(-m 8:1M --threads '32,256,1024')
  # Every bandwidth, DCGN's or a baseline's, has the same window and the same rounds.
  local window=(-W 4)
  local windows=("${window[@]}" --threads 1024 --calls 'nonblocking,blocking')
  local streams=(--calls 'nonblocking,blocking' -W 128 -i 20 -x 2)
  local quickest=(-t 'barrier,allreduce' -m 8:8)
  local parts=(-m 8:16K --threads 128 -i 50 -x 5)
  local blocking=(-t 'barrier,bcast,reduce,allreduce,scan,reduce-scatter,gather,scatter,allgather,alltoall,alltoallv')
  local every=("${blocking[@]}" "${parts[@]}") on_cpus=("${blocking[@]}" -m 8:1M -i 100 -x 10)
  local waited=(-t 'ibarrier,ibcast,ireduce,iallreduce,igather,iscatter,iallgather,ialltoall,ialltoallv' "${parts[@]}")
  local among_processes=(-t 'bcast,allreduce,allgather,alltoall' -m 8:1M --threads 512 -i 50 -x 5) processes
  local mpi=(-t 'ping-pong=8:1M,forward=64K:16M,barrier,allreduce=8:8' "${window[@]}" --calls 'nonblocking,blocking')
  local halves=(--slots-per-gpu 64) # of the 128 ranks that the one-process baselines have
  local one_slot=(--slots-per-gpu 1) relay=(--dcgn-route relay)
  local largest=(-m 2M:16M -i 20 -x 2) # a round takes milliseconds

  step cpu latency.cpu-threads 1 bench_latency --cpu-ranks 2 -m 8:1M
  step cpu latency.cpu-processes 2 bench_latency --cpu-ranks 1 -m 8:1M
  step cpu mpi.unbound 2 baseline_mpi "${mpi[@]}"
  step cpu mpi.bound 2-bound baseline_mpi "${mpi[@]}"
  step cpu patterns.cpu-threads 1 bench_patterns --cpu-ranks 4
  step cpu patterns.mpi 4 baseline_mpi -m 8:16K \
    -t halo-2d,halo-3d,shifts,round-trip,posted-round-trip,out-of-order,master-workers
  step cpu every-collective.cpu-threads 1 bench_collectives --cpu-ranks 4 "${on_cpus[@]}"
  step cpu every-collective.mpi 4 baseline_mpi "${on_cpus[@]}"

  step gpu floors.one-gpu 1 baseline_floors -t flag,barrier,cpu-gpu,d2d=64K:64M,h2d=64K:16M,d2h=64K:16M \
    "${window[@]}"
  step gpu latency.one-gpu 1 bench_latency --slots-per-gpu 16 "${sizes[@]}" -i 100 -x 20
  step gpu latency.cpu-slot 1 bench_latency --cpu-ranks 1 "${one_slot[@]}" "${sizes[@]}"
  step gpu bandwidth.one-gpu 1 bench_bandwidth --slots-per-gpu 2 -m 64K:64M "${windows[@]}"
  step gpu bandwidth.cpu-slot 1 bench_bandwidth --cpu-ranks 1 "${one_slot[@]}" -t forward,backward -m 64K:16M \
    "${windows[@]}"
  step gpu rate.blocks 1 bench_rate --slots-per-gpu 132 --threads 32 -t pairs,exchange,all-to-one "${streams[@]}"
  step gpu rate.warps 1 bench_rate --slots-per-gpu 4224 --warps -t pairs,exchange "${streams[@]}"
  step gpu collectives.blocks 1 bench_collectives --slots-per-gpu auto --threads 32,256 "${quickest[@]}"
  step gpu collectives.warps 1 bench_collectives --slots-per-gpu 4224 --warps "${quickest[@]}" -i 300
  step gpu every-collective.one-gpu 1 bench_collectives --slots-per-gpu 128 "${every[@]}"
  step gpu every-collective.cpu-rank 1 bench_collectives --slots-per-gpu 127 --cpu-ranks 1 "${every[@]}"
  step gpu every-collective.hundred 1 bench_collectives --slots-per-gpu 100 "${every[@]}"
  step gpu every-collective.thirds 1 bench_collectives --slots-per-gpu 128 --split 3 "${every[@]}"
  step gpu every-collective.pending 1 bench_collectives --slots-per-gpu 128 --split 3 --pending "${every[@]}"
  step gpu nonblocking.one-gpu 1 bench_collectives --slots-per-gpu 128 "${waited[@]}"
  step gpu patterns.one-gpu 1 bench_patterns
  step gpu patterns.idle-cpu-rank 1 bench_patterns --cpu-ranks 1 --idle 1 --no-backlog
  step gpu patterns.warps 1 bench_patterns --warps --no-backlog
  step gpu patterns.grids 1 bench_patterns --grids --slots-per-gpu 2 --no-backlog \
    -t halo-2d,shifts,round-trip,posted-round-trip,calls -i 30 -x 5
  step gpu footprint 1 bench_footprint -t memory,registers,structures --ranks 2,132,4224

  step gpu floors.relay 2 baseline_floors -t relay
  step gpu host-driven.unbound 2 baseline_host_driven -m 8:1M
  step gpu host-driven.bound 2-bound baseline_host_driven -m 8:1M
  step gpu host-driven.large-unbound 2 baseline_host_driven "${largest[@]}"
  step gpu host-driven.large-bound 2-bound baseline_host_driven "${largest[@]}"
  step gpu latency.direct 2 bench_latency "${one_slot[@]}" "${sizes[@]}"
  step gpu latency.relay 2 bench_latency "${one_slot[@]}" "${relay[@]}" "${sizes[@]}"
  step gpu latency.relay.large 2 bench_latency "${one_slot[@]}" "${relay[@]}" "${largest[@]}" --threads 256,1024
  step gpu bandwidth.direct 2 bench_bandwidth "${one_slot[@]}" -m 64K:64M "${windows[@]}"
  step gpu bandwidth.relay 2 bench_bandwidth "${one_slot[@]}" "${relay[@]}" -t forward=64K:16M,overlap=16M:16M \
    "${windows[@]}"
  step gpu rate.relay 2 bench_rate --slots-per-gpu 528 --warps "${relay[@]}" -t pairs,exchange \
    --calls nonblocking,blocking -i 8 -x 1
  step gpu collectives.direct 2 bench_collectives "${one_slot[@]}" --threads 32,256 "${quickest[@]}"
  step gpu every-collective.direct 2 bench_collectives "${halves[@]}" "${every[@]}"
  step gpu every-collective.relay 2 bench_collectives "${halves[@]}" "${relay[@]}" "${every[@]}"
  step gpu every-collective-thirds.direct 2 bench_collectives "${halves[@]}" --split 3 "${every[@]}"
  step gpu every-collective-three.direct 3 bench_collectives --slots-per-gpu 33 "${every[@]}"
  step gpu nonblocking.direct 2 bench_collectives "${halves[@]}" "${waited[@]}"
  step gpu patterns.direct 2 bench_patterns "${halves[@]}"
  step gpu patterns.relay 2 bench_patterns "${halves[@]}" "${relay[@]}" --no-backlog
  local torus=(-t 'halo-2d,faces=512:8K') accesses=(-t 'put-signal,get' "${sizes[@]}") blocks
  # With few rounds, the barriers around the bare stores would weigh on their mean.
  step gpu exchanges.one-gpu 1 bench_one_sided "${torus[@]}" -i 500 -x 50
  step gpu exchanges.direct 2 bench_one_sided "${halves[@]}" "${torus[@]}" -i 200 -x 20 --no-backlog
  step gpu exchanges.relay 2 bench_one_sided "${halves[@]}" "${relay[@]}" "${torus[@]}" -i 30 -x 5 --no-backlog
  step gpu windows.one-gpu 1 bench_one_sided --slots-per-gpu 2 "${accesses[@]}"
  step gpu windows.direct 2 bench_one_sided "${one_slot[@]}" "${accesses[@]}"
  step gpu windows.relay 2 bench_one_sided "${one_slot[@]}" "${relay[@]}" "${accesses[@]}" -i 50 -x 5
  for blocks in 128 132; do
    step gpu "grid-of-$blocks" 1 bench_one_sided "${one_slot[@]}" --blocks "$blocks" -t sync,combine,allreduce
  done
  # One block is the peer only of a slot that copies with its own threads, as on the direct route up to 1 MiB.
  step gpu nvshmem.block 2 baseline_nvshmem -t ping-pong,signal,forward=64K:1M,barrier,sync,allreduce=8:8 \
    "${sizes[@]}" "${window[@]}"
  step gpu nvshmem.whole-gpu 2 baseline_nvshmem -t whole-gpu=64K:64M "${window[@]}"
  for processes in 2 4 8; do
    step gpu "collectives-of-$processes.direct" "$processes" bench_collectives "${one_slot[@]}" "${among_processes[@]}"
    step gpu "collectives-of-$processes.nvshmem" "$processes" baseline_nvshmem "${among_processes[@]}"
  done

  # These sizes have fewer rounds than above, to keep the steps short.
  local every_size=(-m 8:16M -i 40 -x 5) relayed=("${one_slot[@]}" "${relay[@]}" --threads 256)
  step cuda-mpi cuda-mpi.host-driven 2 baseline_host_driven -t ping-pong,cuda-aware,mpi-alone "${every_size[@]}"
  step cuda-ipc cuda-ipc.host-driven 2 baseline_host_driven -t cuda-aware "${every_size[@]}"
  step cuda-mpi cuda-mpi.auto.relay 2 bench_latency "${relayed[@]}" "${every_size[@]}" --dcgn-cuda-aware auto
  step cuda-mpi cuda-mpi.on.relay 2 bench_latency "${relayed[@]}" "${every_size[@]}" --dcgn-cuda-aware on

  large_sample_steps cannon --size 8192 --runs 3 --verify
  sample_steps cannon comm --size 512 --runs 20 --verify
  # N-body's --verify records every step, inside the timed run.
  large_sample_steps nbody --size 131072 --steps 5 --runs 3
  sample_steps nbody medium --size 4096 --steps 200 --runs 5
  sample_steps nbody comm --size 256 --steps 200 --runs 5
  large_sample_steps mandelbrot --size 12288 --strips-per-worker 16 --runs 3
  sample_steps mandelbrot comm --size 8192 --iterations 64 --runs 5 --verify
  route_steps jacobi.small 2 jacobi --size 1024
  route_steps jacobi.large 2 jacobi --size 8192 --iterations 300

  # A run makes its exchange once, so a small one has many solves.
  local small_cube=(--size 64 --solves 50 --runs 3 --verify)
  step gpu cg.one-gpu 1 cg --slots-per-gpu 128 "${small_cube[@]}"
  step gpu cg.cooperative 1 cg_cooperative "${small_cube[@]}"
  cg_steps small "${small_cube[@]}"
  cg_steps large --size 256 --digits 4 --runs 3 --verify
}

# cg_steps CASE ARGUMENT...
cg_steps() {
  route_steps "cg.$1.blocks" 2 cg --cpu-ranks 0 --slots-per-gpu 64 "${@:2}"
  route_steps "cg.$1.grid" 2 cg "${like_a_twin[@]}" "${@:2}"
  step gpu "cg.$1.twin" 2 cg_twin "${@:2}"
}

# route_steps NAME PROCESSES PROGRAM ARGUMENT...
# Only the relay goes through the host and MPI, as a host-driven program does.
route_steps() {
  step gpu "$1.relay" "${@:2}" --dcgn-route relay
  step gpu "$1.direct" "${@:2}" --dcgn-route auto
}

# sample_steps SAMPLE CASE ARGUMENT...
sample_steps() {
  route_steps "$1.$2" 4 "$1" "${like_a_twin[@]}" "${@:3}"
  step gpu "$1.$2.twin" 4 "$1_twin" "${@:3}"
}

# large_sample_steps SAMPLE ARGUMENT...
# IPC changes nothing for a twin's ways through host memory, so only the step without it tries them.
large_sample_steps() {
  sample_steps "$1" large "${@:2}"
  step cuda-mpi "cuda-mpi.$1.large.relay" 4 "$1" "${like_a_twin[@]}" "${@:2}" --dcgn-route relay
  step cuda-mpi "cuda-mpi.$1.large.on" 4 "$1" "${like_a_twin[@]}" "${@:2}" --dcgn-route relay --dcgn-cuda-aware on
  step cuda-mpi "cuda-mpi.$1.large.twin" 4 "$1_twin" "${@:2}"
  step cuda-ipc "cuda-ipc.$1.large.direct" 4 "$1" "${like_a_twin[@]}" "${@:2}" --dcgn-route auto
  step cuda-ipc "cuda-ipc.$1.large.twin" 4 "$1_twin" "${@:2}" --way device,device-overlapped
}
