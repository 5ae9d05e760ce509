//! A maintainer's request that nothing more be sent, and the form that lifts it.

use casebook_api::repos::settings::Section;
use casebook_model::upstream::offer::Stop;

use crate::prelude::*;

pub async fn lift(visit: Visit, Path(repo): Path<String>, form: Typed) -> Handled {
    visit.service().offers().lift_stop(&visit.actor, &repo, form.get("reason")).await?;
    let receipt = "The stop is lifted. Nothing is sent until you choose what the project accepts, below.";
    Ok(Outcome::show(to::section(&repo, Section::Policy), Receipt::Notice(receipt.into())))
}

#[component]
pub fn StopNotice(repo: String, stop: Stop, may_lift: bool) -> impl IntoView {
    let seen = vec![Version::of("stop", &stop)];
    view! {
        <p class="notice warn">{stop.describe()}</p>
        {may_lift.then(|| view! {
            <Form action=to::lift_stop(&repo) seen>
                <Field label="Reason for lifting the stop" name="reason" required=true placeholder="Such as: they told us that the freeze is over" />
                <button>"Lift the stop"</button>
            </Form>
        })}
    }
}
