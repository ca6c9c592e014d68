//! Reading bytes that cannot be trusted.

use crate::{Error, Result};

pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        let left = self.0.len();
        self.0.split_off(..length).ok_or_else(|| {
            Error::Invalid(format!("{length} bytes are called for where {left} are left"))
        })
    }

    /// A little-endian `u64`.
    pub fn length(&mut self) -> Result<usize> {
        let number = self.take(8)?.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte));
        narrow(number)
    }

    pub fn finish(self) -> Result<()> {
        crate::ensure!(self.0.is_empty(), "{} bytes are left over", self.0.len());
        Ok(())
    }
}

/// The inverse of [`Cursor::length`].
pub fn length_bytes(length: usize) -> [u8; 8] {
    (length as u64).to_le_bytes()
}

#[inline(always)]
pub fn narrow<T: TryFrom<u64>>(number: u64) -> Result<T> {
    T::try_from(number).map_err(|_| out_of_range(number))
}

#[cold]
pub fn out_of_range(number: u64) -> Error {
    Error::Invalid(format!("the number {number} is out of range"))
}
