//! A fault in a request that lies in one field, so that a form can show it there.

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Mistake {
    /// Its name in the API.
    pub field: &'static str,
    pub message: String,
}

impl Mistake {
    pub fn new(field: &'static str, message: impl Into<String>) -> Self {
        Self { field, message: message.into() }
    }
}

/// Names the field that a check was about.
pub trait InField<T> {
    fn in_field(self, field: &'static str) -> Result<T, Mistake>;
}

impl<T, E: std::fmt::Display> InField<T> for Result<T, E> {
    fn in_field(self, field: &'static str) -> Result<T, Mistake> {
        self.map_err(|error| Mistake::new(field, error.to_string()))
    }
}
