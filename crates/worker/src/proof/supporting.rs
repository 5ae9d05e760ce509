//! Gathering what speaks for or against a finding beside its failure: how often it fails, its quotes, and the target's
//! place in the docs and the code.

use anyhow::Result;
use casebook_model::{
    findings::claim::Claim,
    proof::{
        Contract,
        attempt::{Ending, TestKind},
        code_context::{CodeContext, MOST_CALL_SITES},
    },
};

use super::Proof;
use crate::{
    corpus::Corpus,
    environment::{Code, Environment, Variant},
    languages,
};

impl Proof<'_> {
    pub(super) fn measure_failure_rate(&mut self, reported: &Variant) -> Result<()> {
        if self.trial()?.before.has(TestKind::Property, Ending::Failed) {
            let failure_rate = self.runner.language.failure_rate(&self.runner.tests, reported)?;
            self.evidence.signs = Some(CodeContext { failure_rate, ..CodeContext::default() });
        }
        Ok(())
    }

    /// A maintainer would judge by what the latest version promises.
    pub(super) fn look_up_context(&mut self) {
        let version = self.deciding_version();
        let docs_and_tests = self.docs_and_tests(&version.code).unwrap_or_else(|why| {
            self.evidence.notes.push(format!("Its docs and tests could not be fetched: {why:#}"));
            None
        });
        let corpus = Corpus::of([&*version.environment].into_iter().chain(&docs_and_tests).map(|code| &code.files));

        let failure_rate = self.evidence.signs.as_ref().and_then(|signs| signs.failure_rate);
        let found = look_up(&corpus, &self.order.claim, self.evidence.contract.as_ref());
        self.evidence.signs = Some(CodeContext { failure_rate, ..found });
    }

    /// Only a release can leave them out.
    fn docs_and_tests(&self, code: &Code) -> Result<Option<Environment>> {
        let Code::Release(package) = code else { return Ok(None) };
        languages::registry_of(&package.name)?.docs_and_tests(self.builder, &package.name, &package.version)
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
        if is_callable && let Some(mut sites) = corpus.callers(name) {
            found.callers = Some(sites.len() as u32);
            sites.truncate(MOST_CALL_SITES);
            found.call_sites = sites;
        }
    }
    found.doubts = claim.doubts(contract, found.mention.is_some());
    found
}
