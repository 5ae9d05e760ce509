//! Enums with one spelling in JSON, URLs, the database and the command line.
//!
//! With derives, such as strum's, each word would be spelt twice: once for them, and once for serde and the OpenAPI document.

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("unknown value `{given}`; use one of: {}", allowed.join(", "))]
pub struct UnknownWord {
    pub given: String,
    pub allowed: Vec<&'static str>,
}

/// Declares an enum whose variants each have a machine word and a label for people.
#[macro_export]
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident $word:tt $label:tt,)+ }) => {
        $(#[$meta])*
        #[derive(
            Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash,
            serde::Serialize, serde::Deserialize, utoipa::ToSchema,
        )]
        pub enum $name { $($(#[$doc])* #[serde(rename = $word)] $variant,)+ }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn word(self) -> &'static str {
                match self { $(Self::$variant => $word),+ }
            }

            pub fn label(self) -> &'static str {
                match self { $(Self::$variant => $label),+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.word())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::UnknownWord;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let wanted = text.trim().to_lowercase().replace(['-', ' '], "_");
                Self::ALL.iter().copied().find(|it| it.word() == wanted).ok_or_else(|| {
                    $crate::UnknownWord { given: text.to_owned(), allowed: vec![$($word),+] }
                })
            }
        }
    };
}
