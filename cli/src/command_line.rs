//! Takes a secret out of this process's command line, which every other process can read.

use std::{fs, io, os::unix::fs::FileExt};

/// Of `arg_start` in `/proc/self/stat`, among the fields after the program's name (proc_pid_stat(5)).
const ARGUMENTS_FIELD: usize = 45;

/// Overwrites each argument that ends in `secret`, from where that begins. It needs Linux's `/proc`.
pub fn mask(secret: &str) -> io::Result<()> {
    let stat = fs::read_to_string("/proc/self/stat")?;
    let field = stat.rsplit_once(')').and_then(|(_, fields)| fields.split_whitespace().nth(ARGUMENTS_FIELD));
    let start: usize = field.and_then(|it| it.parse().ok()).ok_or(io::ErrorKind::Unsupported)?;
    let memory = fs::OpenOptions::new().write(true).open("/proc/self/mem")?;
    let mut end = start;
    for argument in fs::read("/proc/self/cmdline")?.split(|byte| *byte == 0) {
        end += argument.len();
        if argument.ends_with(secret.as_bytes()) {
            memory.write_all_at(&vec![b'*'; secret.len()], (end - secret.len()) as u64)?;
        }
        end += 1;
    }
    Ok(())
}
