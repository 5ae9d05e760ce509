"""Varied, seeded findings of about the study's size (2.7 kB each), for the benchmarks."""

import itertools
import json
import random
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

REPOS = 100
SEVERITIES = ["Low", "Medium", "High"]


@dataclass
class Bug:
    target: str
    title: list[str]
    summary: list[str]
    line: str


class Generator:
    """Words have a long tail, and one finding in four repeats an earlier bug in other words."""

    def __init__(self, seed: int) -> None:
        self.chance = random.Random(seed)
        letters = "etaoinshrdlucmfwypvbg"
        self.words = ["".join(self.chance.choices(letters, k=self.chance.randint(3, 9))) for _ in range(30_000)]
        self.weights = list(itertools.accumulate(1 / (rank + 5) for rank in range(len(self.words))))
        self.corpus = self.pick(2_000_000)
        self.bugs: dict[str, list[Bug]] = {}
        self.count = 0

    def pick(self, count: int) -> list[str]:
        return self.chance.choices(self.words, cum_weights=self.weights, k=count)

    def passage(self, count: int) -> list[str]:
        start = self.chance.randrange(len(self.corpus) - count)
        return self.corpus[start : start + count]

    def code(self, lines: int) -> list[str]:
        words = iter(self.passage(lines * 4))
        return [f"    {a} = {b}.{c}({d}, {len(a)})" for a, b, c, d in zip(words, words, words, words)]

    def bug(self, repo: str) -> Bug:
        known = self.bugs.setdefault(repo, [])
        if known and self.chance.random() < 0.25:
            old = self.chance.choice(known)
            return Bug(old.target, old.title[:-1] + self.pick(1), old.summary[:16] + self.pick(8), old.line)
        target = f"{repo}.{self.chance.choice(self.words[:200])}.{'_'.join(self.pick(2))}"
        known.append(Bug(target, self.pick(7), self.pick(24), self.code(1)[0]))
        return known[-1]

    def finding(self, repo: str) -> dict[str, str]:
        """One in 2,000 of the first 10,000 holds the word `xylograph`, which no other does."""
        bug, function = self.bug(repo), "_".join(self.pick(2))
        self.count += 1
        rare = ["xylograph"] if self.count <= 10_000 and self.count % 2_000 == 0 else []
        patch = [f"--- a/{repo}.py", f"+++ b/{repo}.py", "@@ -1,7 +1,8 @@", *self.code(4), f"-{bug.line}"]
        test = ["@given(st.integers())", f"def test_{function}(x):", *self.code(13), "    assert x"]
        return {
            "title": " ".join(bug.title),
            "target": bug.target,
            "severity": self.chance.choice(SEVERITIES).lower(),
            "language": "python",
            "summary": " ".join(bug.summary),
            "failing_input": f"x={self.chance.randint(-9, 999)}",
            "property_test": "\n".join(["from hypothesis import given, strategies as st", *test]),
            "script": "\n".join([f"import {repo}", *(line.strip() for line in self.code(13))]),
            "argument": " ".join(self.passage(90) + rare),
            "patch": "\n".join(patch + [f"+{line}" for line in self.code(4)]) + "\n",
        }

    def report(self, repo: str) -> str:
        it = self.finding(repo)
        return (
            f"# Bug Report: {it['title']}\n\n**Target**: `{it['target']}`\n**Severity**: {it['severity']}\n"
            f"**Bug Type**: Logic\n\n## Summary\n\n{it['summary']}\n\n## Property-Based Test\n\n"
            f"```python\n{it['property_test']}\n```\n\n**Failing input**: `{it['failing_input']}`\n\n"
            f"## Reproducing the Bug\n\n```python\n{it['script']}\n```\n\n"
            f"## Why This Is A Bug\n\n{it['argument']}\n\n## Fix\n\n```diff\n{it['patch']}```\n"
        )

    def run(self, repo: str, findings: int) -> dict[str, object]:
        day, number = self.chance.randint(1, 28), self.chance.getrandbits(48)
        spend = {"model": f"model-{number % 3}", "input_tokens": number % 10**6, "cost_usd": number % 2000 / 100}
        return {
            "version": 1,
            "repo": repo,
            "id": f"run-{number}",
            "campaign": f"campaign-{number % 4}",
            "target": f"{repo}.{self.chance.choice(self.words[:200])}",
            "started_at": f"2026-{1 + number % 12:02}-{day:02}T12:00:00Z",
            "duration_ms": number % 10**6,
            "spend": [spend],
            "findings": [self.finding(repo) for _ in range(findings)],
            "sources": [{"name": "log.txt", "text": f"run {number}"}],
        }

    def write_runs(self, path: Path, findings: int, repos: int = REPOS) -> None:
        """Runs have 0 to 4 findings. The largest repo has a fifth of them."""
        runs: list[dict[str, object]] = []
        while findings > 0:
            repo = self.chance.choices(range(repos), [1 / (rank + 1) for rank in range(repos)])[0]
            count = min(findings, self.chance.randint(0, 4))
            runs.append(self.run(f"repo{repo}", count))
            findings -= count
        path.write_text("\n".join(json.dumps(run) for run in sorted(runs, key=lambda run: str(run["repo"]))))

    def junit(self, number: int, tests: int) -> str:
        """As pytest writes it. Each run has the same tests, with other times."""
        cases = (
            f'<testcase classname="tests.test_{self.words[test // 25]}" name="test_{"_".join(self.words[test : test + 3])}"'
            f' time="{self.chance.expovariate(50):.3f}" />'
            for test in range(tests)
        )
        started = datetime(2026, 1, 1) + timedelta(hours=number)
        suite = f'name="pytest" errors="0" failures="0" skipped="0" tests="{tests}" timestamp="{started.isoformat()}"'
        return f'<?xml version="1.0"?><testsuites><testsuite {suite}>{"".join(cases)}</testsuite></testsuites>'

    def write_sarif(self, folder: Path, results: int) -> Path:
        """With the source files that it points to, which CodeChecker needs."""
        found = []
        for index in range(results // 50):
            source = folder / f"module{index}.py"
            source.write_text("\n".join(self.code(50)) + "\n")
            for line in range(1, 51):
                place = {"artifactLocation": {"uri": source.as_uri()}, "region": {"startLine": line, "startColumn": 5}}
                rule, text = f"R{self.chance.randrange(60)}", " ".join(self.pick(10))
                found.append({"ruleId": rule, "message": {"text": text}, "locations": [{"physicalLocation": place}]})
        rules = [{"id": f"R{number}"} for number in range(60)]
        run = {"tool": {"driver": {"name": "gcc", "rules": rules}}, "results": found}
        (folder / "results").mkdir()
        (folder / "results/lint.sarif").write_text(json.dumps({"version": "2.1.0", "runs": [run]}))
        return folder / "results"
