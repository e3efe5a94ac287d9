#!/usr/bin/env bash
# Runs a command that may act as a Kubernetes node, and leaves the machine as it was.
# The command has its own network, mounts, processes and cgroups, and all end with it.
set -euo pipefail

if [ "$(uname)" != Linux ] || [ "$(id -u)" != 0 ]; then
  echo "This needs root on Linux, because it runs a kubelet and containers. make test does not." >&2
  exit 1
fi

hierarchies() { findmnt --raw --noheadings --types cgroup,cgroup2 --output TARGET,FSTYPE,FS-OPTIONS; }

# parent_cgroup HIERARCHY TYPE prints where ours goes. In version 1 that is under the
# caller's, whose limits then hold. Version 2 gives no controller to a child of one with processes.
parent_cgroup() {
  if [ "$2" = cgroup2 ]; then
    echo "$1"
  else
    dirname "$(grep --recursive --include=cgroup.procs --files-with-matches --line-regexp --no-messages $$ "$1")"
  fi
}

outside() {
  local hierarchy type parent group
  groups=()
  trap clean_up EXIT
  while read -r hierarchy type _; do
    parent=$(parent_cgroup "$hierarchy" "$type")
    group=$(mktemp --directory "$parent/timeoutbudget-XXXXXX")
    groups+=("$group")
    chmod 755 "$group"
    if [ "$type" = cgroup ] && [ -e "$group/cpuset.cpus" ]; then # It starts with no processor.
      cat "$parent/cpuset.cpus" >"$group/cpuset.cpus"
      cat "$parent/cpuset.mems" >"$group/cpuset.mems"
    fi
  done < <(hierarchies)
  (
    for group in "${groups[@]}"; do echo 0 >"$group/cgroup.procs"; done
    exec unshare --net --mount --pid --ipc --uts --cgroup --fork --kill-child --mount-proc "$0" --inside "$@"
  ) &
  wait $!
}

clean_up() {
  local job group
  for job in $(jobs -pr); do kill -KILL "$job"; done
  for group in "${groups[@]}"; do
    for _ in {1..300}; do # A cgroup is busy until the kernel has ended its processes.
      find "$group" -depth -type d -delete 2>/dev/null && continue 2
      sleep 0.1
    done
    echo "Cannot remove the cgroup $group" >&2
    exit 1
  done
}

inside() {
  local hierarchy type options mounted setting
  # Mounted again, each hierarchy has our cgroup as its root.
  mounted=$(hierarchies)
  while read -r hierarchy type options; do
    umount "$hierarchy"
    mount --types "$type" --options "$options" cgroup "$hierarchy"
  done <<<"$mounted"
  if [ -e /sys/fs/cgroup/cgroup.controllers ]; then # Version 2 again: the root must have no process.
    mkdir /sys/fs/cgroup/init
    echo 0 >/sys/fs/cgroup/init/cgroup.procs
    sed -E 's/[a-z_]+/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
  fi

  # What a node writes goes to memory. /var/lib may hold the checkout, so it stays readable.
  mount --types tmpfs tmpfs /run
  mount --types tmpfs tmpfs /var/log
  mkdir /run/upper /run/work /run/settings
  mkdir --mode 1777 /run/tmp
  mount --types overlay --options lowerdir=/var/lib,upperdir=/run/upper,workdir=/run/work overlay /var/lib
  mkdir --parents /var/lib/kubelet
  mount --types tmpfs tmpfs /var/lib/kubelet

  # The kubelet sets these, and no namespace holds them. It gets copies.
  for setting in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
    cat "/proc/sys/$setting" >"/run/settings/${setting##*/}"
    mount --bind "/run/settings/${setting##*/}" "/proc/sys/$setting"
  done

  "$IP" link set lo up
  # No exec: as process 1, the shell reaps the orphans that containerd leaves.
  TMPDIR=/run/tmp TIMEOUTBUDGET_ISOLATED=true "$@"
}

if [ "${1:?usage: hack/isolate.sh COMMAND...}" = --inside ] && [ $$ = 1 ]; then
  inside "${@:2}"
else
  IP=$("$(dirname "$0")/tool.sh" ip)
  export IP
  outside "$@"
fi
exit
