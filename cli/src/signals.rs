//! The signals that a server answers. Windows has Ctrl-Break for SIGHUP, and a closing console for SIGTERM.

use std::io;

#[cfg(unix)]
use tokio::signal::unix::{Signal as Hangups, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlBreak as Hangups, ctrl_break, ctrl_c, ctrl_close};
use tokio_util::sync::CancellationToken;

pub fn hangups() -> io::Result<Hangups> {
    #[cfg(unix)]
    return signal(SignalKind::hangup());
    #[cfg(windows)]
    return ctrl_break();
}

/// Cancelled by SIGINT or SIGTERM. A second one ends the process at once.
pub fn stop() -> io::Result<CancellationToken> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    #[cfg(windows)]
    let (mut interrupt, mut terminate) = (ctrl_c()?, ctrl_close()?);
    // Once asked for, a signal no longer ends the process, even in a role that has nothing to reload.
    drop(hangups()?);
    let stop = CancellationToken::new();
    let on_signal = stop.clone();
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            if on_signal.is_cancelled() {
                std::process::exit(1);
            }
            on_signal.cancel();
        }
    });
    Ok(stop)
}
