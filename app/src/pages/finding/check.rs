//! An agent's second opinion, and the buttons that ask for one.

use casebook_model::{
    campaigns::{TargetRow, TargetState},
    ids::FindingId,
    jobs::JobKind,
    proof::checker::{CheckerTask, SecondOpinion},
};
use casebook_service::FindingDetail;

use super::FindingForm;
use crate::prelude::*;

#[component]
pub fn Checks(detail: Arc<FindingDetail>) -> impl IntoView {
    let row = &detail.row;
    let is_pending = |it: &TargetRow| it.state != TargetState::Failed;
    let may_ask = detail.can_review && !row.sample && !detail.errands.iter().any(is_pending);
    let is_checked = detail.checks.iter().any(|it| !it.is_imported);
    let button = |(errand, label): (CheckerTask, &'static str)| {
        let is_offered = may_ask && errand.is_needless(row.replay.as_ref()).is_none();
        is_offered.then(|| view! { <button class="quiet" name="do" value=format!("check:{errand}")>{label}</button> })
    };
    let check = (CheckerTask::Check, if is_checked { "Ask again" } else { "Ask an agent for one" });
    let buttons = [check, (CheckerTask::Repair, "Ask an agent to repair the fix")].map(button);
    let opinion = |it: &SecondOpinion| view! { <Opinion it=it.clone() shown=row.id /> };
    let shown = if row.blind { &[][..] } else { &detail.checks[..] };
    let (first, earlier) = shown.split_at(shown.len().min(1));
    let absence = match first {
        _ if row.blind => Some("Hidden while this finding is in an audit."),
        [] => Some("None yet."),
        _ => None,
    };
    let is_replaying = detail.jobs.iter().any(|job| job.kind == JobKind::Replay && job.error.is_none());
    view! {
        <section class="checks">
            <div class="heading">
                <h3>"Second opinion "<span class="unknown">{absence}</span></h3>
                <div class="actions">
                    {detail.errands.last().map(|it| view! { <CheckerRequestState it=it.clone() is_replaying /> })}
                    {may_ask.then(|| view! { <FindingForm name="check">{buttons}</FindingForm> })}
                </div>
            </div>
            {first.iter().map(opinion).collect_view()}
            {(!earlier.is_empty()).then(|| {
                let all = earlier.iter().map(opinion).collect_view();
                view! { <Fold title=counted(earlier.len() as i64, "other opinion")>{all}</Fold> }
            })}
        </section>
    }
    .into_any()
}

#[component]
fn CheckerRequestState(it: TargetRow, is_replaying: bool) -> impl IntoView {
    let words = match (it.state, it.budget_wait, it.note) {
        (TargetState::Running, ..) => "An agent is at work on it.".into(),
        (TargetState::Failed, _, why) => format!("Casebook gave up: {}.", why.unwrap_or_default()),
        (_, Some(why), _) => format!("Waiting for budget. {why}"),
        (_, _, Some(why)) => format!("{} It will be tried again.", sentence(&why)),
        _ if is_replaying => "Waiting for the finding's replay.".into(),
        _ => "Waiting for a worker that has an agent.".into(),
    };
    view! { <p class="muted" role="status"><Spans text=words />" "<Link to=to::campaign(&it.campaign) text=it.campaign.clone() /></p> }
}

/// `shown` is the finding on the page, which may be another of its group.
#[component]
fn Opinion(it: SecondOpinion, shown: FindingId) -> impl IntoView {
    let SecondOpinion { finding, by, at, is_imported, label, report, run, fix_version } = it;
    let origin = match label {
        _ if !is_imported => format!("By {by}, "),
        Some(word) => format!("Imported: a model labelled it {word}. That does not count in the score. "),
        None => "Imported from a model. It does not count in the score. ".into(),
    };
    let doubt = report
        .misquotes()
        .then_some("This opinion quotes words that are not in the code, so its ratings do not count.");
    let unused = [("Its patch", report.fix.patch, "diff"), ("Its test", report.fix.test.map(|it| it.code), "")];
    let has_unused = fix_version.is_none() && unused.iter().any(|it| it.1.is_some());
    let unused = unused.map(|(title, code, language)| code.map(|code| view! { <CodeBlock title code language /> }));
    let quotes = report.quotes.into_iter().map(|quote| view! { <Quoted quote /> }).collect_view();
    view! {
        <div class="opinion">
            <Badge label=conclusion_label(report.conclusion, report.conclusion.label()) />
            <div>
                {(!report.reason.is_empty()).then(|| view! { <Markdown text=report.reason /> })}
                {quotes}
                <Notice tone=Tone::Warn text=doubt.map(str::to_owned) />
                <p class="meta">
                    <span>{origin}{at.map(|at| view! { <Moment at /> })}</span>
                    {(finding != shown).then(|| view! { <span>"On "<FindingLink id=finding /></span> })}
                    {fix_version.map(|it| view! { <span>{format!("Its repair is version {it} of the fix")}</span> })}
                    {run.map(|run| view! { <Link to=to::run(run) text="Transcript and cost" /> })}
                </p>
                {has_unused.then(|| view! { <Fold title="The fix that it suggested, which is not in use">{unused}</Fold> })}
            </div>
        </div>
    }
    .into_any()
}
