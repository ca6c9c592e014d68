//! Allocations that grow with the input fail with an error, not with an abort.

use crate::{Error, Result};

/// Makes room for `additional` more items.
#[inline]
pub fn reserve<T>(items: &mut Vec<T>, additional: usize) -> Result<()> {
    if items.capacity() - items.len() < additional {
        items
            .try_reserve(additional)
            .map_err(|_| Error::OutOfMemory { bytes: additional.saturating_mul(size_of::<T>()) })?;
        ask_for_huge_pages(items.as_ptr().addr(), items.capacity() * size_of::<T>());
    }
    Ok(())
}

/// Large tables are read at random, where small pages would miss the address cache on most reads.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
#[allow(unsafe_code)]
fn ask_for_huge_pages(start: usize, bytes: usize) {
    #[cfg(target_os = "linux")]
    if bytes >= 1 << 22 {
        let first_page = start.next_multiple_of(4096);
        // SAFETY: the range is within an allocation, and this advice does not change its contents.
        unsafe {
            libc::madvise(first_page as *mut _, bytes - (first_page - start), libc::MADV_HUGEPAGE)
        };
    }
}

/// Starts loading the cache line at `address`, which need not be valid.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
#[allow(unsafe_code)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 processor has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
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
