//! Reports that were filed under one repo, and are about another's package.

use casebook_api::findings::FindingRow;
use casebook_model::{
    access::{Ability, Actor},
    ids::FindingId,
    repo::Repo,
    text::counted,
};
use casebook_store::{Db, FindingState, Search};

use super::{
    ReviewService,
    browse::searcher,
    edit::Edit,
    regroup::{move_group, twin},
};
use crate::{Done, Error, Result, guard};

const MOST_MOVED: usize = 1_000;
/// How many rows of one list are compared with the repos that they belong to.
const MOST_COMPARED: usize = 20;

/// A misplaced finding, with the repo that it belongs to.
async fn with_home(db: &mut Db, row: &FindingRow) -> Result<Option<(FindingState, Repo)>> {
    let Some(name) = &row.belongs_to else { return Ok(None) };
    Ok(db.states(&[row.id]).await?.pop().zip(db.repo_named(name).await?))
}

/// An open group whose best report is misplaced.
struct Stray {
    row: FindingRow,
    state: FindingState,
    home: Repo,
}

impl ReviewService {
    async fn strays(&self, actor: &Actor, search: &str) -> Result<Vec<Stray>> {
        let scope = &guard::scope(actor, Ability::Review)?;
        let query = &format!("is:misplaced is:open {search}").parse()?;
        let mut db = self.store.read().await?;
        let searcher = &searcher(&mut db, actor, query, self.clock.now()).await?;
        let mut strays = Vec::new();
        for row in db.search(Search { query, scope, searcher, grouped: true }, None, MOST_MOVED).await?.rows {
            if !row.sample
                && db.group(row.group).await?.best == Some(row.id)
                && let Some((state, home)) = with_home(&mut db, &row).await?
            {
                strays.push(Stray { row, state, home });
            }
        }
        Ok(strays)
    }

    /// The best report of each group that [`Self::move_misplaced`] would move.
    pub async fn misplaced(&self, actor: &Actor, search: &str) -> Result<Vec<FindingRow>> {
        Ok(self.strays(actor, search).await?.into_iter().map(|it| it.row).collect())
    }

    /// Moves each open group of the search that is plainly in the wrong repo, as one action. The actor must review in both repos.
    /// If they were `shown` a list, nothing else moves.
    pub async fn move_misplaced(&self, actor: &Actor, search: &str, shown: Option<&[FindingId]>) -> Result<Done> {
        // Looking may take a while, so it keeps no writer waiting.
        let mut strays = self.strays(actor, search).await?;
        strays.retain(|it| shown.is_none_or(|shown| shown.contains(&it.row.id)));
        let mut edit = Edit::new(&self.store, &self.clock, actor, Ability::Review).await?;
        edit.db.lock_repos(&Vec::from_iter(strays.iter().flat_map(|it| [it.state.repo, it.home.id]))).await?;
        let mut moved = 0;
        for Stray { state: seen, home, .. } in strays {
            let is_as_seen = |it: &FindingState| (it.repo, it.group) == (seen.repo, seen.group);
            if let Some(state) = edit.db.states(&[seen.id]).await?.pop().filter(is_as_seen) {
                move_group(&mut edit, actor, state, home, false).await?;
                moved += 1;
            }
        }
        if moved == 0 {
            return Err(Error::Conflict(
                "no open finding of this search belongs to another repo in which you review".into(),
            ));
        }
        edit.finish(format!("Moved {} to the right repo", counted(moved, "finding"))).await
    }

    /// The misplaced findings among a list's rows whose bug the list also has, in its right repo.
    pub async fn repeats_among(&self, actor: &Actor, rows: &[FindingRow]) -> Result<Vec<FindingId>> {
        let mut repeats = Vec::new();
        for row in rows.iter().filter(|row| row.belongs_to.is_some()).take(MOST_COMPARED) {
            let mut db = self.store.read().await?;
            let found = with_home(&mut db, row).await?;
            let is_read = |(state, home): &(FindingState, Repo)| {
                [state.repo, home.id].iter().all(|it| actor.can(Ability::Read, *it))
            };
            let Some((state, home)) = found.filter(is_read) else { continue };
            let twin = twin(&mut db, &FindingState { repo: home.id, ..state }).await?;
            repeats.extend(twin.filter(|twin| rows.iter().any(|it| it.group == twin.group)).map(|_| row.id));
        }
        Ok(repeats)
    }
}
