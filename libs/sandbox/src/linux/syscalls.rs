//! seccomp filters. A call that one refuses fails with `EPERM`.

use std::collections::BTreeMap;

use landlock::AccessFs;
use nix::libc::{self, c_long};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    TargetArch,
};

use super::{Result, files::can_guard};

const REFUSE: SeccompAction = SeccompAction::Errno(libc::EPERM.cast_unsigned());
/// With this bit, x86-64 has a second number for each call.
const X32: c_long = 0x4000_0000;

const COMPUTING: &[c_long] = &[
    libc::SYS_read,
    libc::SYS_readv,
    libc::SYS_write,
    libc::SYS_writev,
    libc::SYS_close,
    libc::SYS_ppoll,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_poll,
    libc::SYS_brk,
    libc::SYS_mmap,
    libc::SYS_mremap,
    libc::SYS_mprotect,
    libc::SYS_munmap,
    libc::SYS_madvise,
    libc::SYS_clock_gettime,
    libc::SYS_clock_nanosleep,
    libc::SYS_gettimeofday,
    libc::SYS_nanosleep,
    libc::SYS_getrusage,
    libc::SYS_getrandom,
    libc::SYS_futex,
    libc::SYS_sched_yield,
    libc::SYS_getpid,
    libc::SYS_gettid,
    libc::SYS_rt_sigaction,
    libc::SYS_rt_sigprocmask,
    libc::SYS_rt_sigreturn,
    libc::SYS_sigaltstack,
    libc::SYS_restart_syscall,
    libc::SYS_exit,
    libc::SYS_exit_group,
];

/// The user's kernel keyring, and io_uring, whose operations no filter sees.
const WAYS_OUT: [c_long; 4] =
    [libc::SYS_add_key, libc::SYS_keyctl, libc::SYS_request_key, libc::SYS_io_uring_setup];

pub fn can_filter() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    TargetArch::try_from(std::env::consts::ARCH).is_ok() && status.contains("\nSeccomp:")
}

pub fn allow_only_computing() -> Result<()> {
    let mut rules = BTreeMap::from_iter(COMPUTING.iter().map(|call| (*call, Vec::new())));
    // For `abort`.
    rules.insert(libc::SYS_tgkill, first_argument_is(std::process::id())?);
    install(rules, REFUSE, SeccompAction::Allow)
}

/// Also stands in for what an older Landlock cannot guard.
pub fn deny_ways_out() -> Result<()> {
    let mut rules = BTreeMap::from(WAYS_OUT.map(|call| (call, Vec::new())));
    if !can_guard(AccessFs::Truncate) {
        rules.insert(libc::SYS_truncate, Vec::new());
    }
    if !can_guard(AccessFs::ResolveUnix) {
        rules.insert(libc::SYS_socket, first_argument_is(libc::AF_UNIX.cast_unsigned())?);
    }
    rules.extend(rules.clone().into_iter().map(|(call, rules)| (call | X32, rules)));
    install(rules, SeccompAction::Allow, REFUSE)
}

fn first_argument_is(value: u32) -> Result<Vec<SeccompRule>> {
    let condition = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, value.into())?;
    Ok(vec![SeccompRule::new(vec![condition])?])
}

fn install(
    rules: BTreeMap<c_long, Vec<SeccompRule>>,
    otherwise: SeccompAction,
    on_match: SeccompAction,
) -> Result<()> {
    let filter = SeccompFilter::new(rules, otherwise, on_match, std::env::consts::ARCH.try_into()?)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
