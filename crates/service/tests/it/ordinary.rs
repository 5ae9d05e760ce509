//! The right value of each file in `tests/ordinary`.

use casebook_service::Batches;
use std::{
    fs,
    path::{Path, PathBuf},
};

use casebook_formats::Options;
use casebook_model::findings::{
    claim::{BugType, Claim, Severity},
    review::Stage,
};
use casebook_service::{FileNote, ImportSummary};

use crate::world::World;

pub fn ordinary(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ordinary").join(path)
}

pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()));
    paths.sort();
    paths
}

/// What a repo holds after some imports.
pub struct Imported {
    pub summary: ImportSummary,
    pub claims: Vec<Claim>,
    /// As `findings/groups/properties cases passed/failed/discarded`.
    pub counts: String,
    /// As `tokens $cost`.
    pub spend: String,
}

impl Imported {
    pub fn inputs(&self) -> Vec<&str> {
        self.claims.iter().map(|it| it.failing_input.as_deref().unwrap_or("none")).collect()
    }

    pub fn only(&self) -> &Claim {
        assert_eq!(self.claims.len(), 1, "{:?}", self.summary);
        &self.claims[0]
    }
}

fn says(notes: &[FileNote], words: &str) -> bool {
    notes.iter().any(|it| it.message.contains(words))
}

impl World {
    pub async fn import(&self, repo: &str, paths: &[PathBuf]) -> ImportSummary {
        self.import_with(paths, Options { repo: Some(repo.into()), ..Options::default() }).await
    }

    pub async fn import_with(&self, paths: &[PathBuf], options: Options) -> ImportSummary {
        let paths = paths.to_vec();
        let mut batches = Batches::start(ordinary(""), usize::MAX, move |outlet| {
            casebook_formats::read_to(&paths, &options, Some(outlet))
        });
        let mut summary = ImportSummary::default();
        while let Some((files, uploads)) = batches.next().await {
            let outcomes =
                self.service.ingest().upload_all(&self.admin, uploads, &Default::default(), false).await.unwrap();
            files.into_iter().zip(outcomes).for_each(|(file, outcome)| summary.add(file, outcome));
        }
        batches.finish(&mut summary).await.unwrap();
        summary
    }

    pub async fn load_ordinary_prices(&self) {
        self.service.prices().load_prices(&self.admin, &fs::read(ordinary("prices.json")).unwrap()).await.unwrap();
    }

    /// One import for each path, into a repo of their own. A second round must change nothing.
    pub async fn imported(&self, paths: &[PathBuf]) -> Imported {
        let repo = format!("repo{}", self.service.repos().list(&self.admin).await.unwrap().len());
        let mut summary = ImportSummary::default();
        for path in paths {
            summary = self.import(&repo, std::slice::from_ref(path)).await;
            assert_eq!(summary.skipped, [], "{path:?}");
        }
        for path in paths {
            let ImportSummary { runs, findings, .. } = self.import(&repo, std::slice::from_ref(path)).await;
            assert_eq!([runs.new, runs.updated, findings.new, findings.updated], [0; 4], "{path:?} again");
        }
        let mut claims = Vec::new();
        for id in self.search(&format!("repo:{repo} sort:oldest")).await {
            claims.push(self.service.findings().detail(&self.admin, id).await.unwrap().claim);
        }
        let all = self.service.reports().overview(&self.admin, Some(&repo)).await.unwrap().totals;
        let properties = self.service.ingest().properties(&self.admin, Some(&repo)).await.unwrap().len();
        let known = |count: Option<i64>| count.map_or("?".into(), |it| it.to_string());
        let counts =
            format!("{}/{}/{properties} cases {}", all.findings, all.groups, all.cases.each().map(known).join("/"));
        let spend =
            format!("{} ${}", known(all.tokens), all.cost_usd.map_or("?".into(), |it| it.dollars().to_string()));
        Imported { summary, claims, counts, spend }
    }

    async fn ordinary(&self, path: &str) -> Imported {
        self.imported(&[ordinary(path)]).await
    }

    async fn in_turn(&self, folder: &str) -> Imported {
        self.imported(&entries(&ordinary(folder))).await
    }
}

const TITLE: &str = "pack drops the last item";
const SCRIPT: &str = "import tray\nassert len(tray.pack([1, 2, 3])) == 3";

stories! {
    async fn reports_as_people_write_them(world) {
        assert_eq!(world.ordinary("markdown-skipped-in-folder/reports").await.claims.len(), 2);
        let several = world.ordinary("markdown-several-bugs/bugs.md").await.claims;
        let told = Vec::from_iter(several.iter().map(|it| (it.title.as_str(), it.severity.unwrap(), it.target.as_deref().unwrap())));
        assert_eq!(told, [(TITLE, Severity::Low, "tray.pack"), ("weigh divides by zero on an empty tray", Severity::High, "tray.weigh")]);
        assert_eq!(several[0].patch.as_deref(), Some("-    return items[:-1]\n+    return items[:]\n"));
        assert_eq!(several[1].script.as_deref(), Some("import tray\ntray.weigh([])"));

        for (file, title, target, script, severity) in [
            ("markdown-title/bug-front-matter.md", TITLE, None, Some(SCRIPT), Some(Severity::High)),
            ("markdown-title/bug-front-matter-and-heading.md", TITLE, Some("tray.pack"), Some(SCRIPT), None),
            ("markdown-title/bug-title-field.md", TITLE, Some("tray.pack"), Some(SCRIPT), None),
            ("markdown-title/bug-issue-form.md", "Packing three items gives back two.", None, Some(SCRIPT), None),
            ("markdown-issue-template/bug-code-in-steps.md", TITLE, None, Some(SCRIPT), None),
            ("markdown-issue-template/bug-prose-steps.md", TITLE, Some("pack"), None, None),
            ("markdown-issue-template/bug-bold-labels.md", TITLE, None, Some(SCRIPT), None),
            ("markdown-severity/bug-heading.md", TITLE, Some("tray.pack"), None, Some(Severity::High)),
            ("markdown-severity/bug-major.md", TITLE, Some("tray.pack"), None, Some(Severity::High)),
        ] {
            let imported = world.ordinary(file).await;
            let it = imported.only();
            assert_eq!((it.title.as_str(), it.target.as_deref(), it.script.as_deref(), it.severity), (title, target, script, severity), "{file}");
        }
        for file in ["pasted-text/bug-no-break-spaces.md", "pasted-text/coloured-title.json"] {
            assert_eq!(world.ordinary(file).await.only().title, TITLE, "{file}");
        }
    }

    async fn the_output_of_runners(world) {
        for (file, counts, inputs) in [
            ("same-test-name/go-two-packages.txt", "2/2/2 cases 29/2/?", &["s=\"abcd\"", "n=901"][..]),
            ("same-test-name/junit-two-suites.xml", "2/2/2 cases 10/2/?", &["[[]]", "[\"é\"]"]),
            ("runner-text/jest.txt", "1/1/2 cases 7/1/?", &["[900]"]),
            ("runner-text/beside-a-transcript", "1/1/2 cases 7/1/?", &["[900]"]),
            ("runner-text/mocha.txt", "1/1/2 cases 7/1/?", &["[900]"]),
            ("runner-text/gotestsum.txt", "1/1/1 cases 26/1/?", &["n=901"]),
            ("ci-log-prefix/actions.txt", "1/1/2 cases 109/1/0", &["n=900"]),
            ("ci-log-prefix/gh-run-view.txt", "1/1/2 cases 109/1/0", &["n=900"]),
            ("junit-error-with-counterexample/jqwik.xml", "1/1/2 cases 911/1/100", &["people: 0"]),
            ("junit-nameless-test/jest.xml", "1/1/1 cases ?/?/?", &["none"]),
            ("counted-twice/jest", "1/1/1 cases 7/1/?", &["[900]"]),
            ("counted-twice/go-parent-test.xml", "1/1/1 cases 6/1/?", &["k=51"]),
            ("counted-twice/pytest-reruns.txt", "1/1/2 cases 127/3/0", &["n=900"]),
        ] {
            let imported = world.ordinary(file).await;
            assert_eq!((imported.counts.as_str(), &imported.inputs()[..]), (counts, inputs), "{file}");
        }
        assert_eq!(world.ordinary("junit-error-with-counterexample/jqwik.xml").await.only().types, [BugType::Crash]);
        let linted = world.ordinary("sarif-message/global-string.sarif").await;
        assert_eq!((linted.only().title.as_str(), linted.only().target.as_deref()), ("D1: 'count' may be zero", Some("src/my tray.py:8")));
    }

    async fn what_did_not_run_has_not_passed(world) {
        let outcomes = async |file| {
            let run = world.ordinary(file).await.summary.run_ids[0];
            let results = world.service.ingest().run(&world.admin, run).await.unwrap().properties;
            Vec::from_iter(results.iter().map(|it| it.result.outcome.to_string())).join(" ")
        };
        assert_eq!(outcomes("junit-false-pass/not-run.xml").await, "passed skipped skipped");
        assert_eq!(outcomes("failed-tool-looks-clean/jest-suite-did-not-load.json").await, "error");
        assert!(says(&world.ordinary("failed-tool-looks-clean/crashed.sarif").await.summary.warnings, "The rule file could not be read."));
        assert!(world.ordinary("junit-false-pass/flaky.xml").await.only().output.as_ref().unwrap().contains("expected 900 to be below 900"));
    }

    async fn a_verdict_stays_with_its_bug(world) {
        for folder in ["hex-pointer", "java-address", "moved-test", "renamed-file"] {
            assert!(world.in_turn(&format!("same-bug-looks-new/{folder}")).await.counts.starts_with("2/1/"), "{folder}");
        }
        world.import("lint", &[ordinary("sarif-wrong-verdict/inserted-above/1.sarif")]).await;
        world.reject(&world.admin, world.search("repo:lint").await[0], "unreachable").await.unwrap();
        world.import("lint", &[ordinary("sarif-wrong-verdict/inserted-above/2.sarif")]).await;
        let rows = world.service.findings().list_all(&world.admin, "repo:lint sort:oldest", false).await.unwrap();
        let stages = Vec::from_iter(rows.iter().map(|it| (it.target.as_deref().unwrap(), it.stage)));
        assert_eq!(stages, [("src/tray.py:40", Stage::Rejected), ("src/tray.py:10", Stage::Unreviewed), ("src/tray.py:45", Stage::Rejected)]);
    }

    async fn spend_is_counted_once(world) {
        world.load_ordinary_prices().await;
        for (path, spend) in [
            ("codex-fork/fork-of-a-fork", "11000 $0.01974"),
            ("codex-fork/with-records", "6600 $0.01296"),
            ("codex-fork/one-by-one", "6600 $0.01296"),
            ("claude-subagent-separately", "12130 $0.02561"),
            ("claude-advisor", "52320 $0.60304"),
            ("openhands-cache-writes", "9310 $0.01632"),
        ] {
            let mut files = entries(&ordinary(path));
            assert_eq!(world.ordinary(path).await.spend, spend, "{path}");
            assert_eq!(world.imported(&files).await.spend, spend, "{path}, in turn");
            files.reverse();
            assert_eq!(world.imported(&files).await.spend, spend, "{path}, backwards");
        }
        let fork = world.ordinary("codex-fork/with-records/fork.jsonl").await;
        assert!(fork.spend == "3300 $0.00558" || says(&fork.summary.warnings, "is a fork"), "{}", fork.spend);
        assert!(says(&world.ordinary("codex-fork/one-by-one/2-fork.jsonl").await.summary.warnings, "is a fork"));
        for file in entries(&ordinary("openhands-events")) {
            assert_eq!(world.imported(&[file]).await.spend, "3250 $0.03");
        }
        for file in entries(&ordinary("price-names")) {
            assert!(world.imported(&[file]).await.spend.ends_with(" $3"));
        }
    }

    async fn a_message_points_to_the_mistake(world) {
        assert!(says(&world.import("demo", &[ordinary("misleading-message/run-position.json")]).await.skipped, "line 6"));
        let fenced = fs::read(ordinary("misleading-message/targets-in-a-fence.json")).unwrap();
        let plans = casebook_formats::targets::read(&fenced, Default::default()).unwrap();
        assert_eq!((plans.len(), plans[0].repo.as_str(), plans[0].targets.len()), (1, "tray", 1));
    }

    async fn every_file_is_read_or_named(world) {
        let folder = tempfile::tempdir().unwrap();
        let old = b"# pack drops the caf\xe9\n\n**Target**: `tray.pack`\n**Severity**: Low\n";
        let files: [(&str, &[u8]); 5] =
            [("README.md", b"# Tray\n\nIt packs."), ("a.md", old), ("notes.txt", b"Ask on Monday."), ("tray.py", b"x = 1"), ("zero.log", b"")];
        files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
        let imported = world.imported(&[folder.path().into()]).await;
        assert_eq!(imported.only().title, "pack drops the caf\u{fffd}");
        assert!(says(&imported.summary.warnings, "code page"));
        let unread = Vec::from_iter(imported.summary.unread.iter().map(|it| it.file.rsplit('/').next().unwrap()));
        assert_eq!(unread, ["README.md", "notes.txt", "tray.py", "zero.log"]);
    }
}
