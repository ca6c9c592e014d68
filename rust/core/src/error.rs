//! The one error type of the crate.

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// Input or parameters that make no sense; the text names the cause and the value.
    #[error("{0}")]
    Invalid(String),
    #[error("could not allocate {bytes} bytes")]
    OutOfMemory { bytes: usize },
    #[error("interrupted")]
    Interrupted,
}

pub type Result<T> = std::result::Result<T, Error>;

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
