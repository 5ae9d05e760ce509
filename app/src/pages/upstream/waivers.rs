//! Waiving a challenge that a fix has not passed.

use casebook_model::{findings::challenge::Challenge, ids::FindingId, mistake::Mistake, upstream::waiver::Waiver};
use casebook_service::{Done, Error, WaiverRequest};

use super::{Case, fields::is_answer};
use crate::prelude::*;

/// The page has another field that is called `reason`.
const REASON: &str = "waiver_reason";
pub(super) const FIELDS: &[&str] = &["challenge", REASON];

pub(super) async fn waive(visit: &Visit, id: FindingId, form: &Typed) -> Result<Done, Failure> {
    let challenge: Challenge = form.required("challenge")?;
    let request = WaiverRequest { reason: form.get(REASON).into() };
    match visit.service().upstream().waive(&visit.actor, id, challenge, request).await {
        Err(Error::Mistake(_)) => Err(Mistake::new(REASON, "a waiver needs a reason, in 1 to 500 characters").into()),
        outcome => Ok(outcome?),
    }
}

#[component]
pub(super) fn Waivers(case: Arc<Case>) -> impl IntoView {
    let may_waive = case.detail.can_review && !case.is_sent();
    let standing = |waiver: &Waiver| {
        let Waiver { result, reason, by, .. } = waiver;
        let withdraw = may_waive.then(|| {
            view! { <button class="quiet" name="form" value=format!("unwaive {}", result.name)>"Withdraw the waiver"</button> }
        });
        view! { <li><div><Spans text=format!("{} {by} waived it: {reason}", result.headline()) /></div>{withdraw}</li> }
    };
    let waived = Vec::from_iter(case.preview.waivers.iter().map(standing));

    let open = &case.preview.open_challenges;
    let options = options(open.iter().map(|result| (result.name, result.name.label())));
    let form = (may_waive && !open.is_empty()).then(|| {
        view! {
            <Fold title="Waive a challenge" is_open=is_answer()>
                <div class="fields">
                    <Choice label="Challenge" name="challenge" options />
                    <Field label="Why send it anyway?" name=REASON
                        hint="The maintainer reads this, on their link and in the pull request." />
                    <div class="actions"><button name="form" value="waive">"Waive this challenge"</button></div>
                </div>
            </Fold>
        }
    });
    view! { {(!waived.is_empty()).then(|| view! { <section><h2>"Waived"</h2><ul class="lines plain">{waived}</ul></section> })}{form} }.into_any()
}
