//! Scenes at an interactive shell. Each is played bare first, which shows that it expects what is usual.

use exeat_lab::{Account, eventually, sealed};
use serde::Serialize;

use crate::support::{EXEAT, other_processes};

pub const CTRL_C: Step = Step::Press("\x03");
pub const CTRL_Z: Step = Step::Press("\x1a");
pub const CTRL_BACKSLASH: Step = Step::Press("\x1c");
pub const STATUS: Step = Step::Enter("echo status $?");

#[derive(Serialize)]
#[serde(tag = "do", content = "with")]
pub enum Step {
    /// A command, once there is a prompt. `$RUN` is exeat or nothing, and `./do` is `programs.py`.
    Enter(&'static str),
    Press(&'static str),
    /// Waits for this, after whatever was last seen.
    See(&'static str),
    /// Nowhere on the screen so far.
    Never(&'static str),
    Resize(u16, u16),
    /// Types `fg`, and waits until the shell has given the terminal away.
    Foreground,
}

/// At the end the terminal is closed, which must leave no process behind.
pub fn play(steps: &[Step]) {
    sealed(async |lab| {
        for (index, user) in lab.accounts(EXEAT).enumerate() {
            user.script("do", include_str!("programs.py"));
            if index == 0 {
                play_as(&user, "", steps).await;
            }
            play_as(&user, &format!("{} run --", user.binary.display()), steps).await;
        }
    });
}

async fn play_as(user: &Account, run: &str, steps: &[Step]) {
    println!("with RUN={run}");
    let steps = serde_json::to_string(steps).unwrap();
    user.bare(&["python3", "-c", include_str!("person.py"), &steps]).env("RUN", run).await.success();
    eventually("the hang-up to end every process", || other_processes().is_empty()).await;
}

macro_rules! scenes {
    ($($name:ident: $steps:expr;)*) => {$(
        #[test]
        fn $name() {
            crate::pty::play(&$steps);
        }
    )*};
}
pub(crate) use scenes;
