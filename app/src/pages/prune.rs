//! Dropping the files of old passing runs, after showing what goes.

use casebook_service::PruneRequest;

use crate::prelude::*;

pub async fn show(visit: Visit) -> Reply {
    let request: PruneRequest = visit.guest.query()?;
    let plan = visit.service().ingest().plan_pruning(&visit.actor, &request).await?;
    let days = request.days.to_string();
    let hidden = [("days", days.clone())].into_iter().chain(request.repo.map(|repo| ("repo", repo))).collect();
    let found = match plan.runs {
        0 => format!("No passing run older than {days} days has files."),
        _ => format!("To drop: {}. This cannot be undone.", plan.describe()),
    };
    Ok(visit.page("Prune old runs", || {
        view! {
            <h1>"Prune old runs"</h1>
            <p class="muted">
                "This drops the uploaded files of old CI runs in which every test passed, and gives the space back. "
                "Every result, sum, failure and verdict stays."
            </p>
            <form method="get" action=to::prune() class="inline">
                <label>"Older than, in days "<input name="days" type="number" min="0" max="65535" value=days /></label>
                <button>"Show what goes"</button>
            </form>
            <p>{found}</p>
            {(plan.runs > 0).then(|| view! { <Form action=to::prune() hidden><button class="primary">"Drop these files"</button></Form> })}
        }
    }))
}

pub async fn prune(visit: Visit, form: Typed) -> Handled {
    let request =
        PruneRequest { days: form.number("days")?.unwrap_or(PruneRequest::default().days), repo: form.text("repo") };
    let pruned = visit.service().ingest().prune(&visit.actor, &request).await?;
    Ok(Outcome::show(to::runs(), Receipt::Notice(format!("Dropped {}.", pruned.describe()))))
}
