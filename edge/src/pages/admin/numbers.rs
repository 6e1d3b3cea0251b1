//! Counts and durations, as the visitor's language writes them.

use super::context::AdminContext;

impl AdminContext {
    /// With the language's separator between thousands.
    pub fn number(&self, number: u64) -> String {
        let digits = number.to_string();
        let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
        groups.join(self.t("admin-thousands-separator").as_str())
    }

    /// A dash stands for none.
    pub fn duration(&self, micros: u64) -> String {
        let (amount, unit) = match micros {
            0 => return "–".to_owned(),
            1..100 => return self.t("admin-instant"),
            100..1_000_000 => (micros as f64 / 1e3, "ms"),
            _ => (micros as f64 / 1e6, "s"),
        };
        let amount = format!("{amount:.0$}", usize::from(amount < 10.0));
        format!("{}\u{a0}{unit}", amount.replace('.', &self.t("admin-decimal-separator")))
    }
}
