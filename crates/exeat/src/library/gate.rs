//! A gate inside this process.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use exeat_gate::{Config, LiveConfig, Operator};
use exeat_store::StateFolder;
use parking_lot::Mutex;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio_util::task::AbortOnDropHandle;

use crate::notices::{self, Notices};
use crate::{Category, Denial, Error, Policy, Session, SessionBuilder};

const CLOSED: &str = "the gate is closed";

/// The pipeline of `exeat serve`, with its keys and its record, and without a listener.
///
/// It binds a model that chooses URLs and arguments, and not one that can run code in this process.
/// It has threads of its own, so its futures run under any executor. Clones are cheap.
///
/// ```
/// # let state = tempfile::tempdir()?;
/// use exeat::{Gate, Policy};
///
/// let gate = Gate::open(Policy::parse("agents: {reader: {}}")?, &state)?;
/// gate.close()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Gate(pub(crate) Arc<Running>);

/// No task may hold this, since closing waits for the tasks.
pub(crate) struct Running {
    pub core: Arc<exeat_gate::Gate>,
    state: StateFolder,
    handle: Handle,
    runtime: Mutex<Option<Runtime>>,
}

impl Gate {
    /// `state` is the folder of the record and the sessions, which the `exeat` command takes as `--state`.
    pub fn open(policy: Policy, state: impl AsRef<Path>) -> Result<Self, Error> {
        let state = StateFolder::at(std::path::absolute(state).map_err(Error::setup)?);
        let runtime = Builder::new_multi_thread().thread_name("exeat").enable_all().build();
        let runtime = runtime.map_err(Error::setup)?;
        let handle = runtime.handle().clone();
        let _inside = handle.enter();
        let config = match &policy.file {
            Some(file) => LiveConfig::load(file, &state, notices::of_reload),
            None => Config::new(policy.parsed, &state).map(LiveConfig::fixed),
        };
        match config.and_then(|config| exeat_gate::Gate::open(config, &state, Vec::new())) {
            Ok(core) => {
                core.observe(Arc::new(Notices));
                Ok(Self(
                    Running { core, state, handle: handle.clone(), runtime: Some(runtime).into() }.into(),
                ))
            }
            Err(error) => {
                // The caller may be on a runtime, where dropping another would panic.
                runtime.shutdown_background();
                Err(Error::setup(error))
            }
        }
    }

    /// Has this `exeat` command read HTML and PDF, for a program that cannot call
    /// [`run_if_worker`](crate::run_if_worker), such as a test. Only the first one named counts.
    #[must_use]
    pub fn with_page_reader(self, command: impl Into<PathBuf>) -> Self {
        let _ = self.0.core.page_reader.set(command.into());
        self
    }

    /// A new session. Give each conversation its own, since budgets and what was read are kept by session.
    pub fn session(&self) -> SessionBuilder {
        SessionBuilder::at(self.clone())
    }

    /// The session that has this [token](Session::token), after a restart or in another process.
    pub async fn resume(&self, token: &str) -> Result<Session, Denial> {
        Session::of(self.clone(), token.into()).await
    }

    /// Stops what is under way and seals the record; it blocks meanwhile. Nothing is allowed afterwards.
    /// Dropping the last clone and session does the same, and can only log a failure.
    pub fn close(&self) -> Result<(), Error> {
        self.0.close()
    }

    /// The record names this process as the one who did it.
    pub(crate) async fn as_operator<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Operator<'_>) -> Result<T, exeat_store::Error> + Send + 'static,
    ) -> Result<T, Error> {
        let (core, state) = (self.0.core.clone(), self.0.state.clone());
        let acting = self.0.handle.spawn_blocking(move || {
            let name = format!("library, pid {}", std::process::id());
            Operator::new(name, &state, core.store(), Some(&core)).act(work)
        });
        acting.await.map_err(|_| Error::setup(CLOSED))?.map_err(Error::setup)
    }

    /// Runs on the gate's threads, and stops if the caller stops waiting.
    pub(crate) async fn run<T, F>(&self, work: impl FnOnce(Arc<exeat_gate::Gate>) -> F) -> Result<T, Denial>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, exeat_gate::Denial>> + Send + 'static,
    {
        let task = AbortOnDropHandle::new(self.0.handle.spawn(work(self.0.core.clone())));
        task.await.map_err(|_| Denial::new(Category::Unavailable, CLOSED))?.map_err(Denial)
    }
}

impl fmt::Debug for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gate").field("state", &self.0.state.path()).finish_non_exhaustive()
    }
}

impl Running {
    fn close(&self) -> Result<(), Error> {
        // Held to the end, so that a second caller waits for the seal.
        let mut slot = self.runtime.lock();
        let Some(runtime) = slot.take() else { return Ok(()) };
        let seal = || {
            runtime.block_on(self.core.finish_refreshes());
            drop(runtime);
            self.core.close()
        };
        // The caller may be on a runtime, where another cannot be waited for.
        let sealed = std::thread::scope(|scope| scope.spawn(seal).join());
        let sealed = sealed.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        sealed.map_err(|error| Error::Setup(format!("the record could not be sealed: {error}")))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.close().inspect_err(|error| log::error!("{error}"));
    }
}
