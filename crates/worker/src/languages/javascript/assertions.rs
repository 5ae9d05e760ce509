//! The same assertion in the words of each of JavaScript's libraries.

use casebook_model::{pattern, text::Pattern};
use tree_sitter::Node;

use super::{
    imports::{Import, Kind, modules},
    runners::Runner,
    test_file::arguments,
};
use crate::languages::source_text::{Edits, Syntax};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// `node:assert/strict`
    StrictAssert,
    /// `node:assert`, whose `equal` is loose.
    Assert,
    /// That of jest and vitest.
    Expect,
    Chai,
    Tape,
    Ava,
}

#[derive(Clone, Copy)]
pub enum Assertion<'a> {
    Same(&'a str, &'a str),
    DeeplyEqual(&'a str, &'a str),
    True(&'a str),
}

impl Dialect {
    pub fn of(syntax: &Syntax<'_>, runner: Runner) -> Self {
        static CHAI: Pattern = pattern!(r"\)\.to\.");
        let imports_strict = modules(syntax).iter().any(|module| module.ends_with("assert/strict"));
        match runner {
            Runner::Tape => Self::Tape,
            Runner::Ava => Self::Ava,
            _ if CHAI.is_match(syntax.text) => Self::Chai,
            _ if imports_strict => Self::StrictAssert,
            _ if syntax.names().contains("assert") => Self::Assert,
            Runner::Jest | Runner::Vitest => Self::Expect,
            _ => Self::StrictAssert,
        }
    }

    /// What its assertions need, where the runner has no globals.
    pub fn import(self, runner: Runner) -> Option<Import> {
        let (module, kind, local) = match self {
            Self::StrictAssert => ("node:assert/strict", Kind::Default, "assert"),
            Self::Assert => ("node:assert", Kind::Default, "assert"),
            Self::Expect if runner == Runner::Vitest => ("vitest", Kind::Named("expect".into()), "expect"),
            _ => return None,
        };
        Some(Import { module: module.into(), kind, local: local.into() })
    }

    /// `context` is the test's parameter, which has the assertions in tape and ava.
    pub fn write(self, assertion: Assertion<'_>, context: &str) -> String {
        use Assertion::{DeeplyEqual, Same, True};
        match (self, assertion) {
            (Self::StrictAssert, Same(a, b)) => format!("assert.equal({a}, {b})"),
            (Self::StrictAssert, DeeplyEqual(a, b)) => format!("assert.deepEqual({a}, {b})"),
            (Self::Assert, Same(a, b)) => format!("assert.strictEqual({a}, {b})"),
            (Self::Assert, DeeplyEqual(a, b)) => format!("assert.deepStrictEqual({a}, {b})"),
            (Self::StrictAssert | Self::Assert, True(a)) => format!("assert.ok({a})"),
            (Self::Expect, Same(a, b)) => format!("expect({a}).toBe({b})"),
            (Self::Expect, DeeplyEqual(a, b)) => format!("expect({a}).toEqual({b})"),
            (Self::Expect, True(a)) => format!("expect({a}).toBeTruthy()"),
            (Self::Chai, Same(a, b)) => format!("expect({a}).to.equal({b})"),
            (Self::Chai, DeeplyEqual(a, b)) => format!("expect({a}).to.eql({b})"),
            (Self::Chai, True(a)) => format!("expect(Boolean({a})).to.equal(true)"),
            (Self::Tape, Same(a, b)) => format!("{context}.equal({a}, {b})"),
            (Self::Tape, True(a)) => format!("{context}.ok({a})"),
            (Self::Ava, Same(a, b)) => format!("{context}.is({a}, {b})"),
            (Self::Ava, True(a)) => format!("{context}.truthy({a})"),
            (Self::Tape | Self::Ava, DeeplyEqual(a, b)) => format!("{context}.deepEqual({a}, {b})"),
        }
    }

    /// The code, with those assertions that every library has in the words of this one.
    pub fn translate(self, code: &str, context: &str) -> String {
        let syntax = Syntax::javascript(code);
        let mut edits = Edits::default();
        for call in syntax.all("call_expression") {
            if let Some(assertion) = read(&syntax, call) {
                edits.replace(call.byte_range(), self.write(assertion, context));
            }
        }
        edits.apply(code)
    }
}

fn read<'a>(syntax: &Syntax<'a>, call: Node<'_>) -> Option<Assertion<'a>> {
    let mut callee = call.child_by_field_name("function")?;
    let mut words = Vec::new();
    while callee.kind() == "member_expression" {
        words.insert(0, syntax.field(callee, "property"));
        callee = callee.child_by_field_name("object")?;
    }

    let mut values: Vec<&str> = arguments(call).into_iter().map(|argument| syntax.of(argument)).collect();
    if syntax.field(callee, "function") == "expect" {
        values.insert(0, syntax.of(*arguments(callee).first()?));
    } else if !["assert", "t"].contains(&syntax.of(callee)) {
        return None;
    }
    match (words.join(".").as_str(), &values[..]) {
        ("equal" | "strictEqual" | "is" | "toBe" | "to.equal", [a, b, ..]) => Some(Assertion::Same(a, b)),
        ("deepEqual" | "deepStrictEqual" | "toEqual" | "toStrictEqual" | "to.eql" | "to.deep.equal", [a, b, ..]) => {
            Some(Assertion::DeeplyEqual(a, b))
        }
        ("" | "ok" | "true" | "truthy" | "toBeTruthy", [a, ..]) => Some(Assertion::True(a)),
        _ => None,
    }
}
