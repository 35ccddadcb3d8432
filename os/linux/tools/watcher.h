/*
 * The watcher is a copy of this program that kills all that a test command has started, once the
 * command is over or this program dies. It knows those processes by their group, or, if they have
 * left it, by a variable that only they have inherited.
 */
#ifndef SDC_OS_LINUX_TOOLS_WATCHER_H
#define SDC_OS_LINUX_TOOLS_WATCHER_H

/*
 * Its argv is this name and the variable, as NAME=VALUE. Its channel brings the group's ID, as an
 * int, and closes when it is time to kill.
 */
#define SDC_WATCHER "sidecar-watcher"

_Noreturn void sdc_watch_command(const char *variable);

#endif
