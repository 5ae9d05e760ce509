//! What findings' patches do to each other's tests.

use casebook_model::{
    ids::{FindingId, GroupId},
    proof::cross_test::Overlap,
};

use crate::{Db, Result, Tx};

impl Db {
    /// The findings of the repo's other groups with which a report of this one has exchanged patches, each with its group.
    pub async fn exchanges(&mut self, group: GroupId) -> Result<Vec<(FindingId, GroupId, Overlap)>> {
        let select = "SELECT o.id, o.group_id, x.overlap FROM findings f JOIN exchanges x ON x.finding_id = f.id JOIN findings o ON o.id = x.other_id
            WHERE f.group_id = ? AND o.group_id <> f.group_id AND o.repo_id = f.repo_id ORDER BY o.id, f.id LIMIT 100";
        self.all(sql!(select, group), |row| Ok((row.get("id")?, row.get("group_id")?, row.word("overlap")?))).await
    }
}

impl Tx {
    pub async fn put_cross_test(&mut self, finding: FindingId, other: FindingId, overlap: Overlap) -> Result<()> {
        let insert = "INSERT INTO exchanges (finding_id, other_id, overlap) VALUES (?, ?, ?), (?, ?, ?)
            ON CONFLICT (finding_id, other_id) DO UPDATE SET overlap = excluded.overlap";
        self.run(sql!(insert, finding, other, overlap.word(), other, finding, overlap.reversed().word())).await
    }

    /// For when its fix has changed.
    pub async fn forget_cross_tests(&mut self, finding: FindingId) -> Result<()> {
        self.run(sql!("DELETE FROM exchanges WHERE finding_id = ? OR other_id = ?", finding, finding)).await
    }
}
