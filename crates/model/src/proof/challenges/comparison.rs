//! Comparing what the changed functions answer without the patch and with it, and telling the reported bug from any
//! other difference.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::MOST_LISTED;

words! {
    /// Where a call comes from. The likeliest to be made in practice is first.
    CallOrigin {
        ProjectTests "project_tests" "The project's tests",
        Property "property" "The report's property",
        Variation "variation" "A varied input",
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallEnding {
    Returned,
    /// It returned nothing, or an empty value.
    Empty,
    /// The code raised an exception on purpose.
    Refused,
    Crashed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PropertyVerdict {
    Passes,
    Fails,
}

/// One call of a changed function, on one version of the code.
#[derive(Debug, Clone, Deserialize)]
pub struct ObservedCall {
    /// The same call has the same id with the patch and without it.
    pub id: String,
    pub origin: CallOrigin,
    pub function: String,
    /// As it is shown, with its arguments.
    pub call: String,
    pub ending: CallEnding,
    /// As it is shown, and so perhaps cut short.
    pub result: String,
    /// What a method that returns nothing leaves its object as.
    pub state: Option<String>,
    /// Of the whole result, or of that state.
    pub digest: String,
    /// The lines of the patch that it ran.
    pub lines: BTreeSet<String>,
    /// What the report's property says of its inputs, where that could be asked.
    pub property: Option<PropertyVerdict>,
    /// For a variation that gives an optional argument: the id of the call that left it out.
    pub widens: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Comparison {
    /// How many calls give the same result.
    pub same: u32,
    /// How many differ because the reported bug is gone.
    pub mended: u32,
    /// How many differ in any other way.
    pub changed: u32,
    /// The first of those.
    pub differences: Vec<Difference>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Difference {
    pub origin: CallOrigin,
    pub call: String,
    pub before: String,
    pub after: String,
}

/// The same call, without the patch and with it.
#[derive(Clone, Copy)]
struct Pair<'a> {
    old: &'a ObservedCall,
    new: &'a ObservedCall,
}

impl ObservedCall {
    fn has_raised(&self) -> bool {
        matches!(self.ending, CallEnding::Refused | CallEnding::Crashed)
    }
}

impl Pair<'_> {
    fn differs(self) -> bool {
        self.old.digest != self.new.digest
    }

    fn difference(self) -> Difference {
        let (before, after) = match (&self.old.state, &self.new.state) {
            (Some(before), Some(after)) => (before, after),
            _ => (&self.old.result, &self.new.result),
        };
        Difference {
            origin: self.old.origin,
            call: self.old.call.clone(),
            before: before.clone(),
            after: after.clone(),
        }
    }

    /// An empty answer to a made-up input is no sign that the input is valid, so the patch may refuse it.
    fn worked_before(self) -> bool {
        match self.old.ending {
            CallEnding::Crashed => false,
            CallEnding::Empty => self.old.origin != CallOrigin::Variation || !self.new.has_raised(),
            CallEnding::Returned | CallEnding::Refused => true,
        }
    }

    /// Whether both go from a result to a result, or from an exception to a result, and so on.
    fn changes_like(self, other: Self) -> bool {
        self.old.function == other.old.function
            && self.old.has_raised() == other.old.has_raised()
            && self.new.has_raised() == other.new.has_raised()
    }

    /// The property has the last word. Where it cannot be asked, a difference is the bug if it is of the same kind as
    /// on the property's failing cases, and runs no other lines of the patch.
    fn is_reported_bug(self, failing: &[Self], unchanged: &BTreeSet<&str>) -> bool {
        if let Some(verdict) = self.old.property {
            return verdict == PropertyVerdict::Fails;
        }
        if self.old.widens.as_deref().is_some_and(|base| unchanged.contains(base)) {
            return false;
        }
        let alike: Vec<&Self> = failing.iter().filter(|other| self.changes_like(**other)).collect();
        let is_known = |line: &String| alike.iter().any(|other| other.new.lines.contains(line));
        !alike.is_empty() && self.new.lines.iter().all(is_known)
    }
}

/// Without the calls whose results differ between two runs of the same code, as a time or a random value does.
pub fn steady_calls(first_run: Vec<ObservedCall>, second_run: &[ObservedCall]) -> Vec<ObservedCall> {
    let again: BTreeSet<(&str, &str)> = second_run.iter().map(|call| (&*call.id, &*call.digest)).collect();
    first_run.into_iter().filter(|call| again.contains(&(&*call.id, &*call.digest))).collect()
}

impl Comparison {
    /// A call that only one side has is left out.
    pub fn of(unpatched: &[ObservedCall], patched: &[ObservedCall]) -> Self {
        let by_id: HashMap<&str, &ObservedCall> = patched.iter().map(|call| (&*call.id, call)).collect();
        let pairs = unpatched.iter().filter_map(|old| Some(Pair { old, new: by_id.get(&*old.id)? }));
        let (differing, same): (Vec<Pair<'_>>, Vec<Pair<'_>>) = pairs.partition(|pair| pair.differs());

        let failing: Vec<Pair<'_>> =
            differing.iter().copied().filter(|pair| pair.old.property == Some(PropertyVerdict::Fails)).collect();
        let unchanged: BTreeSet<&str> = same.iter().map(|pair| &*pair.old.id).collect();
        let (mended, mut changed): (Vec<Pair<'_>>, Vec<Pair<'_>>) =
            differing.into_iter().partition(|pair| pair.is_reported_bug(&failing, &unchanged));
        changed.retain(|pair| pair.worked_before());
        changed.sort_by_key(|pair| (pair.old.origin, pair.old.call.len(), &pair.old.call));
        changed.dedup_by_key(|pair| &pair.old.call);

        Self {
            same: same.iter().filter(|pair| pair.worked_before()).count() as u32,
            mended: mended.len() as u32,
            changed: changed.len() as u32,
            differences: changed.iter().take(MOST_LISTED).map(|pair| pair.difference()).collect(),
        }
    }
}
