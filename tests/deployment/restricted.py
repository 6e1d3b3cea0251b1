"""Runs a command as the chart's pods do. It needs root, and a mount namespace of its own.

Usage: restricted.py [--without-landlock] COMMAND...
"""

import ctypes
import errno
import os
import subprocess
import sys
from pathlib import Path

USER = 65532
ALLOW, ERRNO, MASKED_EQUAL, CLONE_NEWUSER = 0x7FFF0000, 0x00050000, 7, 0x10000000
REFUSED = """
    add_key bpf chroot fsmount fsopen get_mempolicy io_uring_enter io_uring_register io_uring_setup kcmp
    mbind mount mount_setattr move_mount move_pages open_by_handle_at open_tree perf_event_open pidfd_getfd
    keyctl pivot_root process_madvise request_key set_mempolicy sethostname setns umount2 unshare userfaultfd
"""
"""The part of what container runtimes refuse by default that a program might use."""
LANDLOCK = "landlock_add_rule landlock_create_ruleset landlock_restrict_self"


def filter_calls(missing):
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))

    def refuse(name, error, *condition):
        call = seccomp.seccomp_syscall_resolve_name(name.encode())
        assert (
            seccomp.seccomp_rule_add_array(rules, ERRNO | error, call, len(condition), *condition or [None])
            == 0
        )

    for name in REFUSED.split():
        refuse(name, errno.EPERM)
    for name in missing:
        refuse(name, errno.ENOSYS)
    # As `struct scmp_arg_cmp`, for the first argument.
    refuse("clone", errno.EPERM, (ctypes.c_uint32 * 6)(0, MASKED_EQUAL, CLONE_NEWUSER, 0, CLONE_NEWUSER, 0))
    assert seccomp.seccomp_load(rules) == 0


if __name__ == "__main__":
    has_landlock = sys.argv[1] != "--without-landlock"
    assert Path("/proc/self/ns/mnt").readlink() != Path(f"/proc/{os.getppid()}/ns/mnt").readlink()
    for folder in ["/tmp", "/var/tmp", "/dev/shm"]:
        subprocess.check_call(["mount", "--bind", "--options=ro", folder, folder])
    subprocess.check_call(["mount", "--options=remount,bind,ro", "/"])
    filter_calls(["clone3", *([] if has_landlock else LANDLOCK.split())])
    flags = [f"--reuid={USER}", f"--regid={USER}", "--clear-groups", "--no-new-privs"]
    flags += ["--inh-caps=-all", "--bounding-set=-all"]
    os.execvp("setpriv", ["setpriv", *flags, *sys.argv[1 if has_landlock else 2 :]])
