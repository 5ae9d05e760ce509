//! Statements that both databases take. Text is always `&'static str`; values are always bound.

use casebook_model::{
    Time,
    access::{Identity, Scope},
    ids::*,
    money::Usd,
};
use serde::Serialize;

/// A statement or a part of one. Each `?` in the text takes the next argument.
macro_rules! sql {
    ($text:expr $(, $argument:expr)* $(,)?) => {
        $crate::database::sql::Sql::new($text, vec![$($crate::database::sql::Argument::from($argument)),*])
    };
}

#[derive(Debug, Clone)]
pub enum Value {
    Int(Option<i64>),
    Bool(Option<bool>),
    Text(Option<String>),
    Bytes(Vec<u8>),
    /// These two stand for a one-column query, as in `id IN (?)`, and have no limit on their length.
    Ints(Vec<i64>),
    Texts(Vec<String>),
}

#[derive(Debug, Clone)]
pub enum Argument {
    Value(Value),
    /// Spliced in place of the `?`.
    Part(Sql),
}

#[derive(Debug, Clone)]
enum Piece {
    Text(&'static str),
    Value(Value),
}

#[derive(Debug, Clone, Default)]
pub struct Sql(Vec<Piece>);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Sqlite,
    Postgres,
}

impl Sql {
    pub fn new(text: &'static str, arguments: Vec<Argument>) -> Self {
        debug_assert_eq!(text.matches('?').count(), arguments.len(), "placeholders of: {text}");
        let mut arguments = arguments.into_iter();
        let mut pieces = Vec::new();
        for part in text.split('?') {
            pieces.push(Piece::Text(part));
            match arguments.next() {
                Some(Argument::Value(value)) => pieces.push(Piece::Value(value)),
                Some(Argument::Part(sql)) => pieces.extend(sql.0),
                None => {}
            }
        }
        Self(pieces)
    }

    pub fn join(parts: impl IntoIterator<Item = Self>, separator: &'static str) -> Self {
        let mut pieces = Vec::new();
        for (index, part) in parts.into_iter().enumerate() {
            pieces.extend((index > 0).then_some(Piece::Text(separator)));
            pieces.extend(part.0);
        }
        Self(pieces)
    }

    /// Of the text and bytes that are bound to it.
    pub fn size(&self) -> usize {
        let size = |piece: &Piece| match piece {
            Piece::Value(Value::Text(Some(text))) => text.len(),
            Piece::Value(Value::Bytes(bytes)) => bytes.len(),
            _ => 0,
        };
        self.0.iter().map(size).sum()
    }

    pub fn render(self, dialect: Dialect) -> (String, Vec<Value>) {
        let mut text = String::new();
        let mut values = Vec::new();
        for piece in self.0 {
            match piece {
                Piece::Text(part) => text.push_str(part),
                Piece::Value(value) => {
                    let place = values.len() + 1;
                    text.push_str(&match (&value, dialect) {
                        (Value::Ints(_) | Value::Texts(_), Dialect::Sqlite) => "SELECT value FROM json_each(?)".into(),
                        (Value::Ints(_) | Value::Texts(_), Dialect::Postgres) => format!("SELECT unnest(${place})"),
                        // SQLite looks each numbered name up in a list, which is slow for thousands.
                        (_, Dialect::Sqlite) => "?".into(),
                        (_, Dialect::Postgres) => format!("${place}"),
                    });
                    values.push(value);
                }
            }
        }
        (text, values)
    }
}

/// A value as JSON text.
pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored types have string keys and serialise")
}

/// JSON text, or NULL for the type's default.
pub fn json_or_null<T: Serialize + Default + PartialEq>(value: &T) -> Option<String> {
    (*value != T::default()).then(|| json(value))
}

/// True where `column` names a repo in the scope.
pub fn within(column: &'static str, scope: &Scope) -> Sql {
    match scope {
        Scope::All => sql!("TRUE"),
        // With `=`, an index can also give the order.
        Scope::Repos(repos) if repos.len() == 1 => sql!("? = ?", sql!(column), repos[0]),
        Scope::Repos(repos) => sql!("? IN (?)", sql!(column), repos.as_slice()),
    }
}

/// `condition` if there is one, and true otherwise.
pub fn maybe(condition: Option<Sql>) -> Sql {
    condition.unwrap_or_else(|| sql!("TRUE"))
}

impl From<Sql> for Argument {
    fn from(sql: Sql) -> Self {
        Self::Part(sql)
    }
}

macro_rules! arguments {
    ($($type:ty => $variant:ident $convert:expr;)+) => {$(
        impl From<Option<$type>> for Argument {
            fn from(value: Option<$type>) -> Self {
                Self::Value(Value::$variant(value.map($convert)))
            }
        }

        impl From<$type> for Argument {
            fn from(value: $type) -> Self {
                Some(value).into()
            }
        }
    )+};
}

arguments! {
    i64 => Int i64::from;
    u8 => Int i64::from;
    u32 => Int i64::from;
    usize => Int |it| i64::try_from(it).unwrap_or(i64::MAX);
    Usd => Int Usd::nanos;
    Time => Int |it| it.timestamp_micros();
    bool => Bool bool::from;
    // PostgreSQL refuses NUL in text, even in a value that is only compared.
    String => Text |it| if it.contains('\0') { it.replace('\0', "␀") } else { it };
    &str => Text |it| it.replace('\0', "␀");
    Identity => Text |it| json(&it);
}

macro_rules! id_arguments {
    ($($id:ty),+) => {$(
        arguments! { $id => Int |it| it.0; }

        impl From<&[$id]> for Argument {
            fn from(ids: &[$id]) -> Self {
                Self::Value(Value::Ints(ids.iter().map(|id| id.0).collect()))
            }
        }
    )+};
}

casebook_model::with_ids!(id_arguments);

impl From<&[i64]> for Argument {
    fn from(values: &[i64]) -> Self {
        Self::Value(Value::Ints(values.into()))
    }
}

impl From<&[String]> for Argument {
    fn from(values: &[String]) -> Self {
        Self::Value(Value::Texts(values.into()))
    }
}

impl From<&[u8]> for Argument {
    fn from(bytes: &[u8]) -> Self {
        Self::Value(Value::Bytes(bytes.into()))
    }
}
