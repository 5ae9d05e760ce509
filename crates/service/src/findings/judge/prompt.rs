//! What the judge is asked, and what counts as an answer.

use casebook_model::{
    findings::claim::Claim,
    proof::{
        Replay,
        attempt::{Ending, TestKind},
        checker::Mark,
    },
    text::clipped,
};
use serde::Deserialize;
use serde_json::{Value, json};

pub const INSTRUCTIONS: &str = include_str!("instructions.txt");

/// The report and the evidence as one JSON document, from whose strings no text can break out.
/// It holds no score and no verdict, of ours or of anyone's.
pub fn material(claim: &Claim, replay: Option<&Replay>) -> Value {
    let text = |text: Option<&str>| text.map(|text| clipped(text, 4_000));
    let evidence = replay.map(|Replay { assessment, evidence, .. }| {
        let failure = evidence
            .before
            .iter()
            .flat_map(|side| &side.attempts)
            .rfind(|it| it.check != TestKind::Suite && it.ending != Ending::Passed);
        json!({
            "bug": text(Some(&assessment.why)),
            "patch": text(Some(&assessment.patch_why)),
            "output": text(failure.map(|it| it.output.as_str())),
            "target_docstring": text(evidence.contract.as_ref().and_then(|it| it.docstring.as_deref())),
            "target_source": text(evidence.contract.as_ref().map(|it| it.source.as_str())),
            "looked_up": evidence.signs,
        })
    });
    let report = json!({
        "title": claim.title,
        "target": text(claim.target.as_deref()),
        "summary": text(claim.summary.as_deref()),
        "failing_input": text(claim.failing_input.as_deref()),
        "script": text(claim.script.as_deref()),
        "property_test": text(claim.property_test.as_deref()),
        "argument": text(claim.argument.as_deref()),
        "patch": text(claim.patch.as_deref()),
    });
    json!({ "report": report, "evidence": evidence })
}

#[derive(Debug, Deserialize)]
pub struct Opinion {
    pub legitimacy: Mark,
    pub impact: Mark,
}

/// Why a reply holds no opinion.
#[derive(Debug, thiserror::Error)]
pub(super) enum Useless {
    #[error("the reply is not the JSON object that was asked for")]
    NotJson,
    #[error("the reply has a rating beyond 5, or one with no reason")]
    BadRating,
    #[error("the reply was cut short")]
    CutShort,
    #[error("the model refused")]
    Refused,
}

impl Opinion {
    /// Takes one JSON object, perhaps in a code fence or between sentences. Two objects are no answer:
    /// one of them may be quoted from the report.
    pub fn read(reply: &str) -> Result<Self, Useless> {
        let object = reply.find('{').zip(reply.rfind('}')).and_then(|(start, end)| reply.get(start..=end));
        let opinion = object.and_then(|text| serde_json::from_str::<Self>(text).ok());
        let mut opinion = opinion.ok_or(Useless::NotJson)?;
        if opinion.legitimacy.tidy() && opinion.impact.tidy() { Ok(opinion) } else { Err(Useless::BadRating) }
    }
}
