//! Gathering what speaks for or against a finding beside its failure: its quotes, the target's place in the docs and
//! the code, how often it fails, and what its patch does to the project's tests.

use anyhow::Result;
use casebook_model::{
    findings::{claim::Claim, replay_summary::PatchOutcome},
    proof::{
        Contract,
        attempt::{Ending, TestKind},
        code_context::CodeContext,
    },
};

use super::Proof;
use crate::{corpus::Corpus, environment::Variant, languages::NearbyCode};

impl Proof<'_> {
    pub(super) fn gather_supporting_evidence(&mut self, reported: &Variant, patched: Option<&Variant>) -> Result<()> {
        let docs_and_tests = self.versions.docs_and_tests.as_ref();
        let environments = [&reported.environment].into_iter().chain(docs_and_tests);
        let corpus = Corpus::of(environments.map(|environment| &environment.files));
        let mut found = look_up(&corpus, &self.order.claim, self.evidence.contract.as_ref());

        if self.trial()?.before.has(TestKind::Property, Ending::Failed) {
            found.failure_rate = self.runner.language.failure_rate(&self.runner.tests, reported)?;
        }

        let has_run_whole_suite = reported.environment.recipe.suite.is_some();
        if let Some(patched) = patched
            && self.trial()?.judge_patch().0 == PatchOutcome::Fixes
            && !has_run_whole_suite
        {
            let code = NearbyCode { corpus: &corpus, unpatched: reported, patched, docs_and_tests };
            found.nearby_tests = self.runner.language.run_nearby_tests(&self.runner.tests, &code)?;
        }
        self.evidence.signs = Some(found);
        Ok(())
    }
}

/// All that needs nothing to be run.
fn look_up(corpus: &Corpus, claim: &Claim, contract: Option<&Contract>) -> CodeContext {
    let file = contract.map(|contract| contract.path.as_str());
    let quotes = claim.cited().into_iter().map(|cited| {
        if cited.is_hint { corpus.look_up_hint(&cited.text, file) } else { corpus.look_up(&cited.text, file) }
    });
    let mut found = CodeContext { quotes: quotes.collect(), has_docs: corpus.has_manual(), ..CodeContext::default() };

    if let Some(contract) = contract
        && let Some((name, holder)) = claim.target_name()
    {
        found.mention = corpus.mention(name, holder);
        // A whole module starts on the first line, and has no callers.
        let is_callable = contract.line > 1 && contract.source.contains('(');
        if is_callable {
            found.callers = corpus.callers(name);
        }
    }
    found
}
