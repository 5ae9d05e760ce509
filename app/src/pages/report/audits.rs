//! Audits: random samples that are reviewed with their scores hidden.

use casebook_api::text::report as report_text;
use casebook_model::{
    ids::AuditId,
    reports::{Audit, Report},
};
use casebook_service::AuditRequest;

use super::{Ledger, filter, filtered};
use crate::prelude::*;

fn queue(id: AuditId) -> Href {
    to::search(&format!("audit:{id} -is:reviewed")).with("each", true)
}

pub async fn start(visit: Visit, form: Typed) -> Handled {
    let size = form.number("size")?.unwrap_or_default();
    let request = AuditRequest { filter: filter(&visit)?, size, seed: form.number("seed")? };
    let audit = visit.service().reports().start_audit(&visit.actor, request).await?;
    if audit.reviewed < audit.size {
        return Ok(Outcome::go(queue(audit.id)));
    }
    let results = filtered(to::report(), &audit.filter).with("tab", "quality");
    Ok(Outcome::telling(
        results,
        &["Every report that was drawn has a verdict already, so the estimate is below.".into()],
    ))
}

pub async fn discard(visit: Visit, Path(id): Path<AuditId>) -> Handled {
    visit.service().reports().discard_audit(&visit.actor, id).await?;
    Ok(Outcome::go(to::report().with("tab", "quality")))
}

#[component]
pub fn AuditFigures(audit: Audit) -> impl IntoView {
    view! { <p class="muted fine">{report_text::describe_audit(&audit)}</p><Ledger lines=report_text::audit_lines(&audit) /> }
}

#[component]
pub fn Audits(report: Arc<Report>) -> impl IntoView {
    let can_review = viewer().can_somewhere(Ability::Review);
    let one = |audit: &Audit| {
        view! {
            <AuditFigures audit=audit.clone() />
            {(can_review && audit.reviewed < audit.size).then(|| view! {
                <div class="actions">
                    <Link look="button primary" to=queue(audit.id) text="Go on reviewing" />
                    <PostButton action=to::discard_audit(audit.id) label="Discard" />
                </div>
            })}
        }
    };
    let about = "An audit draws reports at random, and hides their scores until you have reviewed them. That gives a fair estimate of how many findings are valid, and of what each cost.";
    view! {
        <section>
            <h2>"Audit"</h2>
            {report.audits.is_empty().then(|| view! { <p>{about}</p> })}
            {report.audits.iter().map(one).collect_view()}
            {(can_review && report.totals.figures.findings > 0).then(|| view! {
                <Form action=filtered(to::audits(), &report.filter)>
                    <Field label="Sample size" name="size" kind=Kind::Number value="50" required=true />
                    <Field label="Seed" name="seed" kind=Kind::Number placeholder="random" />
                    <button>"Start an audit"</button>
                </Form>
            })}
        </section>
    }
}
