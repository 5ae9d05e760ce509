use casebook_model::{
    findings::claim::Claim,
    proof::{
        modules::{imports, is_standard, provides, python_named},
        sources::Wanted,
        split_package,
    },
};
use proptest::{collection::vec, prelude::*, sample::select};

fn claim(target: &str, script: &str) -> Claim {
    Claim { target: Some(target.into()), script: Some(script.into()), ..Claim::default() }
}

fn wanted(repo: &str, target: &str, script: &str) -> Option<Wanted> {
    let claim = claim(target, script);
    Wanted::of(repo, &[], &claim.package().unwrap_or_default(), &[claim])
}

#[test]
fn the_names_to_try_come_from_the_repo_the_target_and_the_imports() {
    let cases = [
        ("python-dateutil", "dateutil.easter", "from dateutil import easter", "python-dateutil dateutil"),
        ("org/Soup_Tools", "bs4.Tag", "import bs4", "soup-tools beautifulsoup4 bs4"),
        ("types-tabulate", "tabulate.tabulate", "import tabulate", "types-tabulate tabulate"),
        (
            "google-cloud-kms",
            "google.api_core.path",
            "from google.api_core import path",
            "google-cloud-kms google-api-core",
        ),
        // A function's name is no package's.
        ("checks-base", "round_value", "from checks.base import round_value", "checks-base"),
        ("gamma", "Queue.put", "from gamma import Queue", "gamma"),
        ("json", "json.dumps", "import json", ""),
        ("singledispatch", "functools.singledispatch", "import functools", ""),
        ("json", "requests.get", "import json, requests", "requests"),
    ];
    for (repo, target, script, names) in cases {
        assert_eq!(wanted(repo, target, script).unwrap().candidates.join(" "), names, "{repo}");
    }
    let bare = Wanted::of("checks-base", &["checks".into()], "round_value", &[claim("round_value", "")]).unwrap();
    assert_eq!(bare.paths, ["round_value", "checks"]);
    let script =
        "import os, numpy as np, yaml, my_helper\nfrom hypothesis import given\nfrom tqdm.contrib import tenumerate";
    assert_eq!(wanted("tqdm", "tqdm.contrib", script).unwrap().requirements, ["numpy", "pyyaml"]);
}

#[test]
fn a_crate_or_an_npm_package_is_named_for_the_repo_or_the_target_and_never_for_another_import() {
    let wanted = |language: &str, repo, target, script| {
        let claim = Claim { language: Some(language.into()), ..claim(target, script) };
        Wanted::of(repo, &[], "", &[claim])
            .map(|wanted| format!("{:?} {}", wanted.standard(), wanted.candidates.join(" ")))
    };
    assert_eq!(
        wanted("rust", "num", "num_integer::lcm", "use evil::x;").unwrap(),
        "None crate:num crate:num_integer crate:num-integer"
    );
    assert_eq!(wanted("rust", "base64", "base64::time", "").unwrap(), "None crate:base64");
    let script = "import x from '@evil/x'; import { parse } from '@babel/parser';";
    assert_eq!(wanted("ts", "babel", "@babel/parser.parse", script).unwrap(), "None npm:@babel/parser npm:babel");
    assert_eq!(wanted("go", "spans", "spans.Merge", ""), None);
}

#[test]
fn an_archive_provides_a_module_by_its_files_and_not_by_a_shared_namespace() {
    let files = ["google/cloud/kms/__init__.py", "fast.cpython-313-x86_64-linux-gnu.so", "one.py", "x/two.py"]
        .map(String::from);
    let paths = ["google.cloud.kms.Client", "fast.f", "one", "google.cloud.storage", "on", "two"];
    assert_eq!(paths.map(|it| provides(&files, true, it)), [true, true, true, false, false, false]);
    let files = ["lib-1.0/src/lib/__init__.py", "lib-1.0/tests/data/other/__init__.py"].map(String::from);
    assert_eq!(["lib.f", "other"].map(|it| provides(&files, false, it)), [true, false]);
}

#[test]
fn a_path_gives_away_the_python() {
    let texts =
        ["/env/lib/python3.13/site-packages", "platform linux -- Python 3.10.4, pytest", "needs python3.9 or later"];
    assert_eq!(texts.map(|it| python_named(it).unwrap_or_default()), ["3.13", "3.10", ""]);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_name_of_the_standard_library_and_no_option_is_ever_looked_up(
        [repo, target, module] in proptest::array::uniform3(prop_oneof![select(&["json", "OS", "cProfile", "a/re", "--x", "numpy"][..]).prop_map(String::from), "\\PC{0,12}"]),
    ) {
        for name in wanted(&repo, &target, &format!("import {module}\nimport {target}")).iter().flat_map(|it| it.candidates.iter().chain(&it.requirements)) {
            prop_assert!(!is_standard(name) && split_package(name).is_ok(), "{name}");
        }
    }

    #[test]
    fn every_import_is_found_however_it_is_written(modules in vec(("m[a-z]{1,5}(\\.[a-z]{1,4})?", 0..4usize), 0..6)) {
        let line = |(name, form): &(String, usize)| [format!("import {name}"), format!("  import {name} as it  # why"), format!("from {name} import *"), format!("import pytest, {name}")][*form].clone();
        let script = modules.iter().map(line).collect::<Vec<_>>().join("\n");
        prop_assert_eq!(imports(&claim("", &script)), modules.into_iter().map(|it| it.0).collect::<Vec<_>>());
    }
}
