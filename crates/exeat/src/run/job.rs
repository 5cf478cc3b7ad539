//! Standing between the shell and the program, so that neither notices.

use std::io::{self, ErrorKind, IsTerminal};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use exeat_sandbox::{Event, Order, Sandbox, Terminal};
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::commands::run::Args;
use crate::terminal::{notice, printable};

/// A terminal sends these to a whole job, and `kill` the others to one process.
const TO_GROUP: [Signal; 6] =
    [Signal::INT, Signal::QUIT, Signal::TSTP, Signal::CONT, Signal::WINCH, Signal::HUP];
const TO_PROGRAM: [Signal; 3] = [Signal::TERM, Signal::USR1, Signal::USR2];

enum Heard {
    Signal(Signal),
    Event(io::Result<Event>),
}

pub struct Ending {
    status: u8,
    /// The terminal, if a key on it killed the program while it was lent, and that key's signal.
    interrupt: Option<(Terminal, Signal)>,
}

impl Ending {
    /// A script that started us stops on Ctrl-C only if it gets the signal too.
    pub fn conclude(self) -> u8 {
        if let Some((terminal, signal)) = self.interrupt {
            terminal.signal_own_job(signal);
        }
        self.status
    }
}

/// Starts the program, and returns when nothing is left of it.
pub async fn supervise(sandbox: Arc<Sandbox>, args: &Args) -> Result<Ending> {
    let (sender, mut heard) = unbounded_channel();
    listen(&sender, sandbox.clone())?;
    let terminal = Terminal::open();
    let is_ours = || terminal.as_ref().is_some_and(Terminal::is_ours);
    // In a pipeline the terminal may be a pager's, so there it is lent only once the program asks.
    let mut wants_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
    let mut is_lent = wants_terminal && is_ours();
    sandbox.order(Order::Start { foreground: is_lent });

    let last = loop {
        match heard.recv().await {
            Some(Heard::Signal(Signal::CONT)) => {}
            Some(Heard::Signal(signal)) => {
                sandbox.order(Order::Signal {
                    number: signal.as_raw(),
                    whole_group: TO_GROUP.contains(&signal),
                });
                continue;
            }
            Some(Heard::Event(Ok(Event::Stopped(number)))) => {
                // With no terminal there is no job control, and whoever stopped it will continue it.
                let Some(terminal) = &terminal else { continue };
                let asks = [Signal::TTIN, Signal::TTOU].into_iter().find(|signal| signal.as_raw() == number);
                wants_terminal |= asks.is_some();
                if asks.is_none() || !terminal.is_ours() {
                    if std::mem::take(&mut is_lent) {
                        terminal.take_back();
                    }
                    terminal.signal_own_job(asks.unwrap_or(Signal::TSTP));
                }
                if asks.is_some() && !terminal.is_ours() {
                    // A job that no shell controls cannot be stopped, and must not spin.
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
            Some(Heard::Event(last)) => break last,
            None => break Err(ErrorKind::UnexpectedEof.into()),
        }
        let foreground = wants_terminal && is_ours();
        is_lent |= foreground;
        sandbox.order(Order::Resume { foreground });
    };

    let terminal = terminal.filter(|_| is_lent).inspect(Terminal::take_back);
    let (status, signal) = match last {
        Ok(Event::Exited(code)) => (code, None),
        Ok(Event::Killed(number)) => (128 + number, (number == Signal::INT.as_raw()).then_some(Signal::INT)),
        Ok(Event::NotStarted { errno }) => {
            let (error, program) =
                (io::Error::from_raw_os_error(errno), args.command.first().cloned().unwrap_or_default());
            notice(format_args!("{} cannot be started: {error}", printable(&program.to_string_lossy())));
            (if error.kind() == ErrorKind::NotFound { 127 } else { 126 }, None)
        }
        Ok(Event::Stopped(_)) | Err(_) => bail!("the sandbox was killed"),
    };
    Ok(Ending { status: status as u8, interrupt: terminal.zip(signal) })
}

fn listen(sender: &UnboundedSender<Heard>, sandbox: Arc<Sandbox>) -> io::Result<()> {
    for kind in TO_GROUP.into_iter().chain(TO_PROGRAM) {
        let (mut stream, sender) = (signal(SignalKind::from_raw(kind.as_raw()))?, sender.clone());
        tokio::spawn(async move {
            while stream.recv().await.is_some() && sender.send(Heard::Signal(kind)).is_ok() {}
        });
    }
    let sender = sender.clone();
    std::thread::spawn(move || {
        loop {
            let event = sandbox.next_event();
            let goes_on = matches!(event, Ok(Event::Stopped(_)));
            if sender.send(Heard::Event(event)).is_err() || !goes_on {
                break;
            }
        }
    });
    Ok(())
}
