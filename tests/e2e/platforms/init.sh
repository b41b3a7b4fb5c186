#!/bin/sh
# The first process of a guest. For each line of input, it runs the job that the disk then holds.
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mkdir /dev/shm
mount -t tmpfs shm /dev/shm
ln -s /proc/self/fd /dev/fd
# Each round loads those whose needs the one before has met.
for module in /modules/*.ko /modules/*.ko /modules/*.ko; do
	busybox insmod "$module" 2>/dev/null
done
busybox hostname guest
busybox ip link set lo up
# Today's default. strict.py tries that of old kernels.
prlimit --pid $$ --memlock=8388608
# On a kernel that --kernel names, no other limit may be of use.
! busybox grep -q '^4' /proc/sys/kernel/osrelease || prlimit --pid $$ --memlock=unlimited
echo 2 >/proc/sys/kernel/perf_event_paranoid
while echo "guest is ready" && read -r _; do
	tar -xf /dev/vda -C / --numeric-owner --warning=no-timestamp
	sh /job
done
