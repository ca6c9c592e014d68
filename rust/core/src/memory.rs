//! Allocations that grow with the input fail with an error, not with an abort.

use crate::{Error, Result};

/// Makes room for `additional` more items.
#[inline]
pub fn reserve<T>(items: &mut Vec<T>, additional: usize) -> Result<()> {
    items
        .try_reserve(additional)
        .map_err(|_| Error::OutOfMemory { bytes: additional.saturating_mul(size_of::<T>()) })
}

/// Like `Vec::resize`.
pub fn resize<T: Clone>(items: &mut Vec<T>, len: usize, value: T) -> Result<()> {
    reserve(items, len.saturating_sub(items.len()))?;
    items.resize(len, value);
    Ok(())
}

/// Like `vec![value; len]`.
pub fn filled<T: Clone>(len: usize, value: T) -> Result<Vec<T>> {
    let mut items = Vec::new();
    resize(&mut items, len, value)?;
    Ok(items)
}

/// Like `Iterator::collect`.
pub fn collect<T>(source: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut items = Vec::new();
    reserve(&mut items, source.len())?;
    items.extend(source);
    Ok(items)
}

/// The first `len` items of a scratch buffer that only ever grows. Their values are left over.
#[inline]
pub fn scratch<T: Clone + Default>(buffer: &mut Vec<T>, len: usize) -> Result<&mut [T]> {
    if buffer.len() < len {
        resize(buffer, len, T::default())?;
    }
    Ok(&mut buffer[..len])
}
