//! Adding up what an agent says of its usage. Tokens come for each prompt, and cost for the session.

use serde_json::Value;

use crate::host::acp::agents::TokenReport;
use crate::host::run::{Outbox, ReportedUsage, amount, sum_fields};
use crate::model::Usage;

pub(super) struct Meter {
    report: TokenReport,
    /// Of the session's earlier turns and prompts.
    pub tokens_before: u64,
    /// Of the prompt that is under way.
    tokens: Option<u64>,
    cost: Option<f64>,
}

impl Meter {
    pub fn new(report: TokenReport) -> Self {
        Self {
            report,
            tokens_before: 0,
            tokens: None,
            cost: None,
        }
    }

    pub fn start_prompt(&mut self) {
        self.tokens_before = self.tokens_so_far();
        self.tokens = None;
    }

    pub fn read_update(&mut self, update: &Value, out: &mut Outbox) {
        self.cost = amount(&update["cost"]["amount"]).or(self.cost);
        if self.report == TokenReport::ForEachCall {
            let of_call = sum_fields(update, &["used"]).unwrap_or(0);
            self.tokens = Some(self.tokens.unwrap_or(0).saturating_add(of_call));
        }
        self.report_to(out);
    }

    pub fn read_reply(&mut self, reply: &Value, out: &mut Outbox) {
        let usage = &reply["usage"];
        let in_parts = sum_fields(usage, &["inputTokens", "outputTokens"]);
        let tokens = sum_fields(usage, &["totalTokens"]).or(in_parts);
        self.tokens = tokens.max(self.tokens);
        self.report_to(out);
    }

    fn tokens_so_far(&self) -> u64 {
        self.tokens_before.saturating_add(self.tokens.unwrap_or(0))
    }

    fn report_to(&self, out: &mut Outbox) {
        out.used(ReportedUsage::OfConversation(Usage {
            tokens_unknown: self.tokens.is_none() || self.report == TokenReport::OfLastCall,
            ..Usage::reported(Some(self.tokens_so_far()), self.cost)
        }));
    }
}
