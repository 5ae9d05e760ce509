//! What is known of Python's modules without running anything.

use super::language::KnownLanguage;
use crate::{findings::claim::Claim, pattern, text::Pattern};

/// Those of Python 3.10 and later, the removed ones too.
const STANDARD: &str = include_str!("standard_modules.txt");
/// They come with our harness.
const TOOLS: [&str; 3] = ["hypothesis", "pytest", "_pytest"];

/// Widely used packages, as `MODULE` or `MODULE=DISTRIBUTION`. A report is untrusted, so only these are proposed
/// merely because one imports them. Those of several gigabytes are left out.
const PUBLIC: &str = "aiohttp attr=attrs attrs babel blinker boto3 botocore bs4=beautifulsoup4 cachetools certifi chardet
    click cloudpickle colorama cryptography cv2=opencv-python-headless Cython dask dateutil=python-dateutil dill django
    docutils dotenv=python-dotenv fastapi fastjsonschema flask fsspec grpc=grpcio h5py html5lib httpx
    idna jax jinja2 jmespath jsonschema jwt=PyJWT libcst lxml markdown markupsafe matplotlib mock mpmath msgpack networkx
    numba numpy openpyxl orjson packaging pandas PIL=pillow pkg_resources=setuptools polars prompt_toolkit psutil pyarrow
    pydantic pygments pyparsing pytest_asyncio=pytest-asyncio pytz redis regex requests rest_framework=djangorestframework
    rich scipy setuptools simplejson six sklearn=scikit-learn sphinx sqlalchemy starlette sympy tabulate toml tomli
    tomlkit toolz tqdm typing_extensions tzdata ujson urllib3 werkzeug xarray xmltodict yaml=PyYAML";

pub fn top(path: &str) -> &str {
    path.split('.').next().unwrap_or_default()
}

pub fn is_standard(module: &str) -> bool {
    STANDARD.split_whitespace().any(|it| it.eq_ignore_ascii_case(module))
}

/// The name on PyPI of a widely used module.
pub fn distribution_of(module: &str) -> Option<&'static str> {
    let mut pairs = PUBLIC.split_whitespace().map(|it| it.split_once('=').unwrap_or((it, it)));
    pairs.find(|it| it.0 == module).map(|it| it.1)
}

/// As PyPI compares names. A requirement's extras and versions are left out.
pub fn normalised(requirement: &str) -> String {
    let name = requirement.split(['[', '<', '>', '=', '!', '~']).next().unwrap_or_default();
    name.to_lowercase().replace(['_', '.'], "-")
}

pub fn is_python(claim: &Claim) -> bool {
    KnownLanguage::of_claim(claim) == Some(KnownLanguage::Python)
}

/// Whether a finding's target is in Python's own library. A crate or an npm package may have such a name too.
pub fn targets_standard_library(claim: &Claim) -> bool {
    is_python(claim) && claim.package().is_some_and(|module| is_standard(&module))
}

/// The dotted paths that a finding's code imports, but for the testing tools.
pub fn imports(claim: &Claim) -> Vec<String> {
    static IMPORT: Pattern = pattern!(
        r"(?m)^[ \t]*(?:from[ \t]+([A-Za-z_][\w.]*)[ \t]+import[ \t(]+(\w*)|import[ \t]+([A-Za-z_][\w., \t]*))"
    );
    let paths = |found: regex::Captures<'_>| match (found.get(1), found.get(2), found.get(3)) {
        (Some(module), Some(name), _) => vec![format!("{}.{}", module.as_str(), name.as_str())],
        (.., list) => {
            let names = list.map_or("", |it| it.as_str()).split(',');
            names.filter_map(|it| it.split_whitespace().next()).map(str::to_owned).collect()
        }
    };
    let found = [&claim.property_test, &claim.script].into_iter().flatten().flat_map(|code| IMPORT.captures_iter(code));
    let paths = found.flat_map(paths).map(|it| it.trim_end_matches('.').to_owned());
    paths.filter(|it| !TOOLS.contains(&top(it)) && it.len() <= 200).take(50).collect()
}

/// The version that a path such as `lib/python3.13/site-packages`, or pytest's header, gives away.
pub fn python_named(text: &str) -> Option<String> {
    static VERSION: Pattern = pattern!(r"[/\\]python(3\.\d{1,2})[/\\]|-- Python (3\.\d{1,2})\.");
    VERSION.captures(text)?.iter().skip(1).flatten().next().map(|it| it.as_str().to_owned())
}

/// Whether an archive with these files holds the module at a dotted path, or a regular package on the way to it.
/// A bare namespace such as `google` does not count.
pub fn provides(files: &[String], is_wheel: bool, path: &str) -> bool {
    let parts: Vec<&str> = path.split('.').collect();
    let is_module = |file: &str, stem: &str| {
        let rest = file.strip_prefix(stem);
        rest.is_some_and(|rest| rest == "/__init__.py" || (rest.starts_with('.') && !rest.contains('/')))
    };
    // A source archive has a folder of its own around all, and perhaps one such as `src` inside it.
    let roots = if is_wheel { 0..1 } else { 1..3 };
    let mut places =
        files.iter().flat_map(|file| roots.clone().filter_map(|depth| file.splitn(depth + 1, '/').nth(depth)));
    let stems: Vec<String> = (1..=parts.len()).map(|end| parts[..end].join("/")).collect();
    places.any(|file| stems.iter().any(|stem| is_module(file, stem)))
}

/// The module of Python's standard library that the target lies in. Its code needs no source.
pub fn standard_module(claim: &Claim) -> Option<&str> {
    let module = top(claim.target_paths().first()?);
    (targets_standard_library(claim) && !module.starts_with(char::is_uppercase)).then_some(module)
}
