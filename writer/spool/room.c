#include "writer/spool/room.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/quota.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/memory.h"

/* Linux 5.14. The number is the same on every architecture. */
#define SYS_QUOTACTL_FD 443
#define QUOTA_BLOCK 1024

static bool read_quota(int fd, int type, unsigned id, struct dqblk *ret)
{
	int command = (int)QCMD((unsigned)Q_GETQUOTA, (unsigned)type);
	if (!syscall(SYS_QUOTACTL_FD, fd, command, id, ret))
		return true;
	struct stat file;
	if (errno != ENOSYS || fstat(fd, &file))
		return false;
	AUTO_FREE char *device =
		xasprintf("/dev/block/%u:%u", major(file.st_dev), minor(file.st_dev));
	return !quotactl(command, device, (int)id, (char *)ret);
}

static uint64_t room_in_quota(int fd, int type, unsigned id)
{
	struct dqblk quota = { 0 };
	if (!read_quota(fd, type, id, &quota))
		return UINT64_MAX;
	uint64_t limit = quota.dqb_bsoftlimit ? quota.dqb_bsoftlimit : quota.dqb_bhardlimit;
	if (!limit || limit > UINT64_MAX / QUOTA_BLOCK)
		return UINT64_MAX;
	return limit * QUOTA_BLOCK - min_u64(limit * QUOTA_BLOCK, quota.dqb_curspace);
}

uint64_t room_beside(int fd)
{
	struct statfs disk;
	struct stat file;
	if (fstatfs(fd, &disk) || fstat(fd, &file))
		return UINT64_MAX;
	/* A project's quota shows here too. A file system without a size has no blocks. */
	uint64_t room = disk.f_blocks ? disk.f_bavail * (uint64_t)disk.f_frsize : UINT64_MAX;
	room = min_u64(room, room_in_quota(fd, USRQUOTA, file.st_uid));
	return min_u64(room, room_in_quota(fd, GRPQUOTA, file.st_gid));
}

static bool is_local(int fd)
{
	static const unsigned long types[] = { TMPFS_MAGIC,	 EXT4_SUPER_MAGIC,
					       XFS_SUPER_MAGIC,	 BTRFS_SUPER_MAGIC,
					       F2FS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC };
	struct statfs disk = { 0 };
	fstatfs(fd, &disk);
	for (size_t i = 0; i < COUNT_OF(types); i++) {
		if ((unsigned long)disk.f_type == types[i])
			return true;
	}
	return false;
}

uint64_t room_sharers(int fd)
{
	static const char *const sizes[] = { "OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
					     "SLURM_STEP_NUM_TASKS" };
	uint64_t ranks = 1;
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		const char *size = getenv(sizes[i]);
		ranks = max_u64(ranks, size ? min_u64(strtoull(size, NULL, 10), UINT32_MAX) : 1);
	}
	return is_local(fd) ? min_u64(ranks, (uint64_t)get_nprocs_conf()) : ranks;
}
