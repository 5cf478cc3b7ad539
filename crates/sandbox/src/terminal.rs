//! Job control. The program has a process group of its own, so that it cannot signal ours. It is
//! lent the terminal as a shell would lend it, and when it stops, so do we.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use rustix::process::{Pid, Signal, getpgrp, getpid, kill_current_process_group, kill_process};
use rustix::termios::{tcgetpgrp, tcsetpgrp};

use crate::sys::with_disposition;

/// The controlling terminal.
pub struct Terminal(pub(crate) OwnedFd);

impl Terminal {
    pub fn open() -> Option<Self> {
        File::open("/dev/tty").ok().map(|file| Self(file.into()))
    }

    pub fn is_ours(&self) -> bool {
        tcgetpgrp(&self.0) == Ok(getpgrp())
    }

    pub fn take_back(&self) {
        // Fails only if the terminal is gone.
        let _ = give(&self.0, getpgrp());
    }

    /// Signals our whole job as the terminal would have, had it been ours. Returns if we go on.
    pub fn signal_own_job(&self, signal: Signal) {
        let _ = with_disposition(signal, false, || kill_current_process_group(signal));
    }
}

pub fn die_of(signal: Signal) {
    let _ = with_disposition(signal, false, || kill_process(getpid(), signal));
}

/// From the background too, where this would otherwise stop the caller.
pub(crate) fn give(terminal: impl AsFd, group: Pid) -> io::Result<()> {
    Ok(with_disposition(Signal::TTOU, true, || tcsetpgrp(terminal, group))?)
}
