//! What the command would print for its operator goes to the program's logger.

use exeat_audit::{Record, printable};
use exeat_gate::{Config, ConfigError, Denial, Observer, Obstacle};

pub struct Notices;

impl Observer for Notices {
    fn denied(&self, _: &Record<'_>, denial: &Denial) {
        log::info!("{}: {}", denial.category.as_str(), printable(&denial.reason));
    }

    fn unreached(&self, _: &Record<'_>, _: Obstacle) {}

    fn alert(&self, record: &Record<'_>) {
        let [severity, reason] =
            [&record.severity, &record.reason].map(|it| it.as_deref().unwrap_or_default());
        log::warn!("alert, {severity}: {}", printable(reason));
    }

    fn trouble(&self, message: &str) {
        log::error!("{}", printable(message));
    }
}

pub fn of_reload(reloaded: Result<&Config, ConfigError>) {
    match reloaded {
        Ok(_) => log::info!("the policy has changed"),
        Err(error) => log::error!("keeping the old policy: {error}"),
    }
}
