#include "runtime/check/place.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#define MAX_LINKS 8

/* This leaves room for an entry's name and a package's longest name below it. */
#define MAX_STORE_LENGTH 2048

#define CHOOSE_ANOTHER "name another place with XDG_CACHE_HOME or the store option"

const bool sdc_holds_files = false;
const char sdc_copy_nesting[] = "_/_/_/_/_/_/_/_/_/_/_/_/_/_/_/_";

_Static_assert(sizeof(sdc_copy_nesting) / 2 == SDC_MAX_LEVELS_UP + 1, "a RUNPATH stays inside");

/* In a user namespace, the system's files do not show as root's. */
bool sdc_has_trusted_owner(const struct sdc_file_info *info)
{
	struct sdc_file_info top;

	return info->owner == 0 || sdc_os_is_owned(info) ||
		(sdc_os_info(SDC_WORKING_FOLDER, "/", &top) == 0 && info->owner == top.owner);
}

/*
 * Many systems give each user a group of the same name with nobody else in it, and then a umask of
 * 002. With an access list, the group's bits stand for other users too.
 */
static bool has_private_group(const char *path)
{
	char user_text[4 * KIB], group_text[4 * KIB];
	struct passwd user, *found_user = NULL;
	struct group group, *found_group = NULL;
	struct stat info;

	if (lstat(path, &info) != 0 || lgetxattr(path, "system.posix_acl_access", NULL, 0) >= 0)
		return false;
	getpwuid_r(info.st_uid, &user, user_text, sizeof(user_text), &found_user);
	getgrgid_r(info.st_gid, &group, group_text, sizeof(group_text), &found_group);
	return found_user && found_group && user.pw_gid == info.st_gid &&
		strcmp(user.pw_name, group.gr_name) == 0 &&
		(!group.gr_mem[0] ||
			(!group.gr_mem[1] && strcmp(group.gr_mem[0], user.pw_name) == 0));
}

static bool is_protected(const char *path, const struct sdc_file_info *info, bool may_be_sticky)
{
	if (!sdc_has_trusted_owner(info))
		return false;
	if (info->kind == SDC_LINK ||
		(may_be_sticky && info->kind == SDC_FOLDER && (info->mode & S_ISVTX)))
		return true;
	return !(info->mode & S_IWOTH) && (!(info->mode & S_IWGRP) || has_private_group(path));
}

/*
 * Goes through each part of @path and of the links in it. A sticky folder, such as /tmp, is allowed
 * if its path is shorter than @chosen. Gives EPERM if others can change a part, which @part names.
 */
static int check_parts(const char *path, size_t chosen, unsigned links, char part[SDC_PATH_MAX])
{
	char target[SDC_PATH_MAX], followed[2 * SDC_PATH_MAX];
	struct sdc_file_info info;
	int error = links > MAX_LINKS ? ELOOP : strlen(path) < SDC_PATH_MAX ? 0 : ENAMETOOLONG;

	for (size_t end = 1; !error; end += 1 + strcspn(path + end + 1, "/")) {
		snprintf(part, SDC_PATH_MAX, "%.*s", (int)end, path);
		error = sdc_os_link_info(SDC_WORKING_FOLDER, part, &info);
		if (!error && !is_protected(part, &info, end < chosen))
			error = EPERM;
		if (!error && info.kind == SDC_LINK &&
			(error = sdc_os_read_link(part, target)) == 0) {
			snprintf(followed, sizeof(followed), "%.*s%s",
				target[0] == '/' ? 0 : (int)(sdc_base_name(part) - part), part,
				target);
			error = check_parts(
				followed, chosen ? strlen(followed) : 0, links + 1, part);
		}
		if (!path[end])
			break;
	}
	return error;
}

static enum sidecar_status refuse_part(int error, const char *part, struct sdc_report *report)
{
	if (error != EPERM)
		return sdc_fail_errno(report, error, part, "use this path");
	return sdc_fail(report, SIDECAR_IO_ERROR, part,
		"another user owns it or can write to it" SDC_FIX
		"change that with chown or `chmod go-w`, or " CHOOSE_ANOTHER);
}

enum sidecar_status sdc_path_check_protected(
	const char *path, size_t top, struct sdc_report *report)
{
	char part[SDC_PATH_MAX];
	const int error = check_parts(path, top, 0, part);

	return error ? refuse_part(error, part, report) : SIDECAR_OK;
}

/* Other machines may not see our locks on a network, and what is in memory cannot be reclaimed. */
static const char *unsuitable_mount(const char *path, bool chosen)
{
	static const uint32_t networks[] = { 0x6969 /* NFS */, 0xff534d42 /* CIFS */,
		0xfe534d42 /* SMB2 */, 0x0bd00bd0 /* Lustre */, 0x47504653 /* GPFS */,
		0x00c36400 /* Ceph */, 0x19830326 /* BeeGFS */, 0x5346414f /* AFS */,
		0x65735546 /* FUSE */ };
	struct statfs system = { 0 };

	(void)statfs(path, &system);
	if (system.f_flags & ST_NOEXEC)
		return "is mounted noexec";
	for (size_t i = 0; !chosen && i < ARRAY_LEN(networks); i++) {
		if ((uint32_t)system.f_type == networks[i])
			return "is on a network or FUSE file system";
	}
	return !chosen &&
			(system.f_type == 0x01021994 /* tmpfs */ ||
				(uint32_t)system.f_type == 0x858458f6 /* ramfs */)
		? "is in memory"
		: NULL;
}

/* Gives the length of the part that somebody has chosen, and that may therefore lie in /tmp. */
static bool name_store(const char *chosen, char path[SDC_PATH_MAX], size_t *chosen_length)
{
	const char *cache = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
	const char *base = chosen ? chosen : cache && cache[0] == '/' ? cache : NULL;

	*chosen_length = base ? strlen(base) : 0;
	while (*chosen_length > 1 && base[*chosen_length - 1] == '/')
		--*chosen_length;
	if (base)
		snprintf(path, SDC_PATH_MAX, "%.*s%s", (int)*chosen_length, base,
			chosen ? "" : "/sidecar");
	else if (geteuid() == 0)
		snprintf(path, SDC_PATH_MAX, "/var/cache/sidecar");
	else
		snprintf(path, SDC_PATH_MAX, "%s/.cache/sidecar", home ? home : "");
	return base || geteuid() == 0 || (home && home[0] == '/');
}

/* A user's cache folder is private, as XDG specifies. Root's workers may have to get through. */
static int make_part(const char *part, bool is_store)
{
	int error = is_store || geteuid() == 0 ? sdc_os_make_public_folder(part)
		: mkdir(part, 0700) == 0       ? 0
					       : errno;

	return error == EEXIST ? 0 : error;
}

enum sidecar_status sdc_store_find(
	const char *chosen, bool make, char store[SDC_PATH_MAX], struct sdc_report *report)
{
	char path[SDC_PATH_MAX], part[SDC_PATH_MAX];
	const char *unsuitable = NULL;
	size_t chosen_length;
	int error;

	if (!name_store(chosen, path, &chosen_length))
		return sdc_fail(report, SIDECAR_IO_ERROR, NULL,
			"there is no store, since HOME is not set" SDC_FIX
			"set it, or " CHOOSE_ANOTHER);
	/* Each round makes the first missing part, once all above it are known to be safe. */
	for (size_t made = 0; (error = check_parts(path, chosen_length, 0, part)) == ENOENT &&
		make && made < MAX_STORE_LENGTH;
		made++) {
		sdc_parent_path(store, part);
		unsuitable = unsuitable_mount(store, chosen);
		if (unsuitable || (error = make_part(part, strcmp(part, path) == 0)) != 0)
			break;
	}
	if (!error)
		error = sdc_os_real_path(path, store);
	if (!error)
		unsuitable = unsuitable_mount(store, chosen);
	if (!error && (strlen(store) > MAX_STORE_LENGTH || strchr(store, '$')))
		unsuitable = "has a $ in its path, or a path that is too long";
	if (unsuitable)
		return sdc_fail(report, SIDECAR_IO_ERROR, store,
			"cannot hold the store, since it %s" SDC_FIX CHOOSE_ANOTHER, unsuitable);
	if (error == ENOENT && !make)
		return sdc_fail(report, SIDECAR_PACKAGE_MISSING, memcpy(store, path, sizeof(path)),
			"there is no such folder");
	return error ? refuse_part(error, part, report) : SIDECAR_OK;
}
