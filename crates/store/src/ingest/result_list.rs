//! The results of one run, as ids in the table `results`. A run of 2,000 tests that have all been seen takes under 200 bytes.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::{
    Result,
    database::{
        deflate::{deflate, inflate},
        row::{Row, corrupt},
    },
};

/// This is stored, so its shape must not change.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct ResultList {
    /// The different lists of marks. Most results of a run have the same.
    marks: Vec<Vec<String>>,
    /// For each result: its id less the one before it, and its place in `marks`.
    entries: Vec<(i64, usize)>,
}

impl ResultList {
    pub fn of<'a>(results: impl Iterator<Item = (i64, &'a Vec<String>)>) -> Self {
        let mut list = Self::default();
        let mut places = HashMap::new();
        let mut previous = 0;
        for (id, marks) in results {
            let place = *places.entry(marks).or_insert_with(|| {
                list.marks.push(marks.clone());
                list.marks.len() - 1
            });
            list.entries.push((id - previous, place));
            previous = id;
        }
        list
    }

    pub fn read(row: &Row) -> Result<Self> {
        let bytes = inflate("list", &row.get::<Vec<u8>>("list")?)?;
        postcard::from_bytes(&bytes).map_err(|error| corrupt("list", error))
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(deflate(&postcard::to_stdvec(self).map_err(|error| corrupt("list", error))?))
    }

    /// In order.
    pub fn ids(&self) -> Vec<i64> {
        let mut id = 0;
        let next = |(step, _): &(i64, usize)| {
            id += step;
            id
        };
        self.entries.iter().map(next).collect()
    }

    pub fn marks_at(&self, position: usize) -> Vec<String> {
        self.entries.get(position).and_then(|(_, place)| self.marks.get(*place)).cloned().unwrap_or_default()
    }
}
