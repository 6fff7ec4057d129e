#!/usr/bin/env bash
# Sourced: network namespaces that MPI takes for the nodes of a cluster. The bridge and mpirun have a
# namespace too, so the machine's own network is neither changed nor reached.

node_count=3
subnet=10.77.0
node_prefix=dcgn-$$-$RANDOM
hub=$node_prefix-hub
on_node=$(dirname "${BASH_SOURCE[0]}")/on-node
delay_line=$(dirname "${BASH_SOURCE[0]}")/delay-line.py
namespaces=()

add_namespace() {
  ip netns add "$1" || return
  namespaces+=("$1")
  ip -n "$1" link set lo up
}

# Nodes reach one another through the hub, which routes. All namespaces share one table of neighbours, and
# Linux's default size for it fits only 32 nodes that know each other's addresses.
add_node() {
  local node=$node_prefix-$1
  add_namespace "$node" &&
    ip -n "$hub" link add "port$1" type veth peer name eth0 netns "$node" &&
    ip -n "$hub" link set "port$1" master switch up &&
    ip -n "$node" address add "$subnet.$1/24" dev eth0 noprefixroute &&
    ip -n "$node" link set eth0 up &&
    ip -n "$node" route add "$subnet.0/24" via "$subnet.254" dev eth0 onlink &&
    "$on_node" "$node_prefix" "$subnet.$1" true
}

# set_in_hub VALUE FILE... sets files of the hub's own /proc/sys/net/ipv4.
set_in_hub() { ip netns exec "$hub" env -C /proc/sys/net/ipv4 tee "${@:2}" <<<"$1" >/dev/null; }

# Says on stderr why it cannot.
make_nodes() {
  local tool number
  for tool in ip unshare hostname; do
    command -v "$tool" >/dev/null || { echo "$tool is not installed" >&2 && return 1; }
  done
  add_namespace "$hub" &&
    set_in_hub 1 ip_forward &&
    set_in_hub 0 conf/{all,default}/{send_redirects,rp_filter} &&
    ip -n "$hub" link add switch type bridge &&
    ip -n "$hub" address add "$subnet.254/24" dev switch &&
    ip -n "$hub" link set switch up || return
  for number in $(seq "$node_count"); do add_node "$number" || return; done
}

# delay_links MICROSECONDS holds each packet between two nodes for that long, until undelay_links. Not every
# kernel has netem, so the hub routes them through a program.
delay_links() {
  ip -n "$hub" tuntap add line mode tun vnet_hdr &&
    ip -n "$hub" link set line txqueuelen 30000 up &&
    ip -n "$hub" route add default dev line table 1 &&
    ip -n "$hub" rule add iif switch table 1 &&
    ip netns exec "$hub" "$delay_line" line "$1"
}

# The program ends with its device.
undelay_links() { ip -n "$hub" rule delete iif switch table 1 && ip -n "$hub" link delete line; }

# set_link PROCESS up|down, for the link of that process's node.
set_link() { ip -n "$hub" link set "port$((1 + $1 % node_count))" "$2"; }

# Whatever still runs in the namespaces is a failed job's.
empty_nodes() {
  local namespace
  for namespace in "${namespaces[@]}"; do
    ip netns pids "$namespace" | xargs --no-run-if-empty kill -KILL 2>/dev/null
  done
}

remove_nodes() {
  local namespace
  empty_nodes
  for namespace in "${namespaces[@]}"; do ip netns delete "$namespace"; done
  namespaces=()
}

# Processes are dealt round the nodes, so with three nodes a fourth shares the first's.
address_of_process() { echo "$subnet.$((1 + $1 % node_count))"; }

# Prints the words that start mpirun on the nodes, one a line.
mpirun_on_nodes() {
  printf '%s\n' ip netns exec "$hub" mpirun --mca plm_rsh_agent "$on_node $node_prefix" \
    --mca plm_rsh_no_tree_spawn 1 --mca btl self,vader,tcp --mca btl_tcp_if_include "$subnet.0/24" \
    --mca oob_tcp_if_include "$subnet.0/24"
}

# What the bridge has delivered to the nodes.
bytes_between_nodes() {
  ip netns exec "$hub" cat /proc/net/dev | awk '$1 ~ /^port/ { sum += $10 } END { printf "%.0f\n", sum }'
}
