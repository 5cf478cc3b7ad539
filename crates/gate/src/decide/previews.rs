//! After inspection: the links in a message to a service that previews them.

use exeat_policy::{Action, Readings};

use super::access::Access;
use super::{Context, Decision, Route};
use crate::intent::Intent;
use crate::{Denial, links};

impl Decision<'_> {
    pub(super) fn without_unknown_links(
        mut self,
        context: Context<'_>,
        intent: &Intent,
    ) -> Result<Self, Denial> {
        let Route::Bound { integration, endpoint } = self.leave.route else { return Ok(self) };
        // Only the catalog knows that a GET posts nothing.
        let is_surely_read = self.leave.is_read && integration.from_catalog;
        let operations = &integration.link_previews;
        if is_surely_read
            || operations.is_empty()
            || !Access::of(intent).may_be_any(operations, &Readings::of(intent.target.path()))
        {
            return Ok(self);
        }
        let removed = links::defuse(context, (integration, endpoint), intent, &mut self.outbound)?;
        if !removed.is_empty() {
            self.contents.action = Action::Redact;
            self.contents.findings.extend(removed);
        }
        Ok(self)
    }
}
