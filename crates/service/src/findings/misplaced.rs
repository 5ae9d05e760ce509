//! Reports that were filed under one repo, and are about another's package.

use casebook_api::findings::FindingRow;
use casebook_model::{
    access::{Ability, Actor, Scope},
    ids::FindingId,
    repo::Repo,
    text::counted,
};
use casebook_store::{Db, FindingState, Search, Searcher};

use super::{
    ReviewService,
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

/// The open groups within the scope that have a misplaced best report.
async fn movable(db: &mut Db, scope: &Scope) -> Result<Vec<(FindingState, Repo)>> {
    let query = "is:misplaced is:open".parse()?;
    let mut all = Vec::new();
    for row in db
        .search(Search { query: &query, scope, searcher: &Searcher::default(), grouped: true }, None, MOST_MOVED)
        .await?
        .rows
    {
        if !row.sample && db.group(row.group).await?.best == Some(row.id) {
            all.extend(with_home(db, &row).await?);
        }
    }
    Ok(all)
}

impl ReviewService {
    /// Moves each open group that is plainly in the wrong repo, as one action. The actor must review in both repos.
    pub async fn move_misplaced(&self, actor: &Actor) -> Result<Done> {
        let scope = guard::scope(actor, Ability::Review)?;
        // Looking may take a while, so it keeps no writer waiting.
        let moves = movable(&mut self.store.read().await?, &scope).await?;
        let mut edit = Edit::new(&self.store, &self.clock, actor, Ability::Review).await?;
        edit.db.lock_repos(&Vec::from_iter(moves.iter().flat_map(|(state, home)| [state.repo, home.id]))).await?;
        let mut moved = 0;
        for (seen, home) in moves {
            let is_as_seen = |it: &FindingState| (it.repo, it.group) == (seen.repo, seen.group);
            if let Some(state) = edit.db.states(&[seen.id]).await?.pop().filter(is_as_seen) {
                move_group(&mut edit, actor, state, home, false).await?;
                moved += 1;
            }
        }
        if moved == 0 {
            return Err(Error::Conflict("no open group belongs to another repo in which you review".into()));
        }
        edit.finish(format!("Moved {} to the right repo", counted(moved, "group"))).await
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
