//! The kinds of job that the server does itself. None of them runs a report's code.

use casebook_model::jobs::JobKind;
use casebook_store::LeasedJob;
use futures_util::{FutureExt, future::BoxFuture};

use super::JobFailure;
use crate::{
    Result, Service,
    findings::judge::JudgeJob,
    inbox::mail::MailJob,
    upstream::{AnnounceJob, FollowJob, SearchJob, SendJob, SurveyJob},
};

pub(super) static KINDS: [Kind; 7] = [
    Kind::of::<MailJob>(),
    Kind::of::<FollowJob>(),
    Kind::of::<SendJob>(),
    Kind::of::<AnnounceJob>(),
    Kind::of::<SearchJob>(),
    Kind::of::<SurveyJob>(),
    Kind::of::<JudgeJob>(),
];

/// A job's payload, and what to do with it. Its retry rule is that of its kind, which workers' jobs have too.
pub(crate) trait ServerJob: Sized + Send + 'static {
    const KIND: JobKind;
    /// How many of them one server does side by side.
    const AT_ONCE: usize;

    fn from_row(row: &LeasedJob) -> Self;

    /// A server that is not set up for the kind leaves its jobs to one that is.
    fn is_enabled(_: &Service) -> bool {
        true
    }

    /// Queues the jobs that no single change calls for. True if there were any.
    fn plan(_: &Service) -> impl Future<Output = Result<bool>> + Send {
        async { Ok(false) }
    }

    /// It may be cut short at any `await`, and is then run again.
    fn run(self, service: &Service) -> impl Future<Output = std::result::Result<(), JobFailure>> + Send;
}

/// A [`ServerJob`] without its type.
pub(super) struct Kind {
    pub name: JobKind,
    pub at_once: usize,
    pub is_enabled: fn(&Service) -> bool,
    pub plan: fn(&Service) -> BoxFuture<'_, Result<bool>>,
    pub run: for<'a> fn(&'a Service, &LeasedJob) -> BoxFuture<'a, std::result::Result<(), JobFailure>>,
}

impl Kind {
    const fn of<J: ServerJob>() -> Self {
        Self {
            name: J::KIND,
            at_once: J::AT_ONCE,
            is_enabled: J::is_enabled,
            plan: |service| J::plan(service).boxed(),
            run: |service, row| J::from_row(row).run(service).boxed(),
        }
    }
}
