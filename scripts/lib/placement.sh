#!/usr/bin/env bash
# Sourced: on which cards and hosts scripts/gpu-check runs each test. With neither given, it changes nothing.

cards='' hosts='' # lists with commas
reach=card        # of the step at hand
declare -A steps_across=([card]=0 [cards]=0 [hosts]=0)

# These have a route within one node as their subject.
needs_one_host='direct|-ipc$|^(info|trace)\.'
# These are about a shared card, or are baselines that choose a card in their own way.
needs_one_card='mps|_twin\.|^bench\.'
# These programs take every card that they see, unless they are told otherwise.
takes_all_cards='^(samples|info|trace|latency)\.'

count_of() { tr , '\n' <<<"$1" | wc -l; }

# is_list TEXT ITEM_REGEX: whether it is such items with commas, and none twice.
is_list() { [[ $1 =~ ^$2(,$2)*$ && -z $(tr , '\n' <<<"$1" | sort | uniq -d) ]]; }

# Says what is wrong with the cards and hosts, if anything is, before the build takes its time.
check_placement() {
  local spread=(timeout --kill-after 3 60 tests/launch --gpu --) answers
  [[ $(mpirun --version 2>&1) =~ Open\ ?(MPI|RTE) ]] || { echo "--gpus and --hosts need Open MPI's mpirun" && return 1; }
  # One process on each card says where it is.
  # shellcheck disable=SC2016 # the inner shell expands these
  local probe=(mpirun --bind-to none -np $(($(count_of "$cards") * $(count_of "$hosts")))
    sh -c 'echo "card ${CUDA_VISIBLE_DEVICES%%,*} of $(hostname)"')
  if ! answers=$(DCGN_TEST_CARDS=$cards DCGN_TEST_HOSTS=$hosts "${spread[@]}" "${probe[@]}" </dev/null 2>&1); then
    echo "mpirun cannot start a process on each card${hosts:+ of each host; all need $PWD, and the same MPI}:"
    awk '!seen[$0]++' <<<"$answers" | head -n 12
    return 1
  fi
  if [[ -n $hosts && $(awk '/^card / { print $4 }' <<<"$answers" | sort -u | wc -l) != "$(count_of "$hosts")" ]]; then
    echo "some of the hosts $hosts are the same machine"
    return 1
  fi
}

# place NAME PROCESSES sets `reach`, and sets `placed` to the words that go before the test's command.
# Other hosts have no MPS daemon of ours, so a test goes there only if each process gets a card.
# shellcheck disable=SC2034 # for the script that sources this
place() {
  placed=() reach=card
  [[ -n $cards ]] || return 0
  if (($2 < 2)) || [[ $1 =~ $needs_one_card ]]; then
    placed=(env "DCGN_TEST_CARDS=${cards%%,*}")
    return
  fi
  placed=(env "DCGN_TEST_CARDS=$cards")
  if [[ $1 =~ $takes_all_cards ]]; then placed+=(DCGN_GPUS=1); fi
  if [[ -n $hosts && ! $1 =~ $needs_one_host ]] && (($2 <= $(count_of "$cards") * $(count_of "$hosts"))); then
    placed+=("DCGN_TEST_HOSTS=$hosts")
    reach=hosts
  elif [[ $cards == *,* ]]; then
    reach=cards
  fi
}

count_placed_step() { ((++steps_across[$reach])); }

describe_placement() {
  local uses=()
  if [[ -n $hosts ]]; then uses+=("${steps_across[hosts]} step(s) across the hosts $hosts, on card(s) $cards of each;"); fi
  if [[ $cards == *,* ]]; then uses+=("${steps_across[cards]} step(s) across the cards $cards of $HOSTNAME;"); fi
  echo "used:" "${uses[@]}" "${uses[0]:+the rest on }card ${cards%%,*} of $HOSTNAME"
}
