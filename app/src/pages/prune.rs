//! Dropping the files of old passing runs, after showing what goes.

use casebook_service::PruneRequest;

use crate::prelude::*;

/// In days. They are links, since a number that was typed but not sent would seem to be the one that counts.
const AGES: [u16; 5] = [7, 30, 90, 180, 365];

pub async fn show(visit: Visit) -> Reply {
    let request: PruneRequest = visit.guest.query()?;
    let plan = visit.service().ingest().plan_pruning(&visit.actor, &request).await?;
    let days = request.days.to_string();
    let link = |days: u16| {
        let to = to::prune().with("days", days).with_some("repo", request.repo.as_ref());
        view! { <Link to text=format!("{days} days") /> }
    };
    let ages = AGES.map(link);
    let hidden = [("days", days.clone())].into_iter().chain(request.repo.map(|repo| ("repo", repo))).collect();
    let found = match plan.runs {
        0 => format!("No passing run older than {days} days has files."),
        _ => format!("To drop, of the runs older than {days} days: {}. This cannot be undone.", plan.describe()),
    };
    Ok(visit.page("Prune old runs", || {
        view! {
            <h1>"Prune old runs"</h1>
            <p class="muted">
                "This drops the uploaded files of old CI runs in which every test passed, and gives the space back. "
                "Every result, total, failure and verdict stays."
            </p>
            <p class="meta">"Older than: "{ages}</p>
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
