//! What findings' patches do to each other's tests.

use casebook_model::{
    ids::{FindingId, GroupId},
    proof::cross_test::{Overlap, PatchedLines},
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

    /// Keeps where a finding's patch lies in this version, and ties it to the other groups whose patches lie there too.
    /// What is known from exchanging their patches says more, and stays.
    pub async fn put_patched_lines(
        &mut self,
        finding: FindingId,
        version: &str,
        places: &[PatchedLines],
    ) -> Result<()> {
        self.forget_patched_lines(finding).await?;
        for PatchedLines { path, first, last } in places {
            let insert =
                "INSERT INTO patched_lines (finding_id, version, path, first_line, last_line) VALUES (?, ?, ?, ?, ?)
                ON CONFLICT DO NOTHING";
            self.run(sql!(insert, finding, version, path.as_str(), *first, *last)).await?;
        }

        let select = "SELECT MIN(o.id) AS id FROM patched_lines a
            JOIN patched_lines b ON b.version = a.version AND b.path = a.path AND b.first_line <= a.last_line AND b.last_line >= a.first_line
            JOIN findings f ON f.id = a.finding_id JOIN findings o ON o.id = b.finding_id
            WHERE a.finding_id = ? AND o.repo_id = f.repo_id AND o.group_id <> f.group_id GROUP BY o.group_id ORDER BY 1 LIMIT 10";
        let others: Vec<FindingId> = self.all(sql!(select, finding), |row| row.get("id")).await?;
        for other in others {
            let insert = "INSERT INTO exchanges (finding_id, other_id, overlap) VALUES (?, ?, ?), (?, ?, ?)
                ON CONFLICT (finding_id, other_id) DO UPDATE SET overlap = excluded.overlap WHERE exchanges.overlap = ?";
            let same = Overlap::SameLines.word();
            self.run(sql!(insert, finding, other, same, other, finding, same, Overlap::Apart.word())).await?;
        }
        Ok(())
    }

    async fn forget_patched_lines(&mut self, finding: FindingId) -> Result<()> {
        self.run(sql!("DELETE FROM patched_lines WHERE finding_id = ?", finding)).await
    }

    /// For when its fix has changed.
    pub async fn forget_cross_tests(&mut self, finding: FindingId) -> Result<()> {
        self.forget_patched_lines(finding).await?;
        self.run(sql!("DELETE FROM exchanges WHERE finding_id = ? OR other_id = ?", finding, finding)).await
    }
}
