//! The cost reports of a large install, which take too long to make for every reader.

use casebook_model::{
    Time,
    access::Scope,
    reports::{Filter, Report},
};
use chrono::TimeDelta;
use quick_cache::sync::Cache;

use super::ReportService;
use crate::Result;

const CAPACITY: usize = 32;
/// A report that is out of date is made anew at most this often.
const REST: TimeDelta = TimeDelta::seconds(60);

#[derive(Clone)]
struct CachedReport {
    report: Report,
    at: Time,
    changes: i64,
}

pub(crate) struct ReportCache {
    reports: Cache<(Scope, Filter), CachedReport>,
    /// Large reports are made one at a time, which bounds their memory.
    making: tokio::sync::Mutex<()>,
}

impl Default for ReportCache {
    fn default() -> Self {
        Self { reports: Cache::new(CAPACITY), making: tokio::sync::Mutex::default() }
    }
}

impl ReportService {
    pub(crate) async fn cached_report(&self, key: (Scope, Filter), changes: i64) -> Result<Report> {
        let cached = self.report_cache.reports.get(&key);
        let service = self.clone();
        let asked = self.clock.now();
        let renew = async move {
            let ReportCache { reports, making } = &*service.report_cache;
            let _turn = making.lock().await;
            if let Some(fresh) = reports.get(&key).filter(|it| it.at + REST > asked) {
                return Ok(fresh.report);
            }
            let at = service.clock.now();
            let (report, changes) = service.make_report(&key).await?;
            reports.insert(key, CachedReport { report: report.clone(), at, changes });
            Ok(report)
        };
        // As a task of its own it is finished, and cached, even if the reader has given up.
        let Some(cached) = cached else { return tokio::spawn(renew).await? };
        let is_stale = cached.changes != changes;
        if is_stale && cached.at + REST <= asked && self.report_cache.making.try_lock().is_ok() {
            tokio::spawn(async {
                renew.await.inspect_err(|error| tracing::error!(%error, "cannot renew a cost report"))
            });
        }
        Ok(Report { as_of: is_stale.then_some(cached.at), ..cached.report })
    }
}
