//! The choice of vector instructions, made once at run time.
//!
//! Kernels use fixed-width vectors and no fused or approximate operation, so that every level
//! gives the same bits.

use std::sync::LazyLock;

use fearless_simd::{Level, Simd};

use crate::{Error, Result};

/// The best level this processor has, capped by the environment variable `BAGRS_SIMD`.
pub fn level() -> Result<Level> {
    static CHOSEN: LazyLock<Result<Level>> =
        LazyLock::new(|| capped(&std::env::var("BAGRS_SIMD").unwrap_or_default()));
    CHOSEN.clone()
}

/// Evaluates an expression with the token of AVX2 if `level` has it, and else of the baseline.
///
/// For the grower, which is large and whose vectors are 256 bits wide: compiling it for the other
/// levels too would double the build for nothing.
macro_rules! avx2_or_baseline {
    ($level:expr, $simd:ident => $body:expr) => {{
        #[cfg(target_arch = "x86_64")]
        match ($level.as_avx2(), $level.as_sse2()) {
            (Some($simd), _) => $simd.vectorize(#[inline(always)] || $body),
            (_, Some($simd)) => $body,
            _ => unreachable!("every x86-64 processor has SSE2"),
        }
        #[cfg(not(target_arch = "x86_64"))]
        fearless_simd::dispatch!($level, $simd => $body)
    }};
}
pub(crate) use avx2_or_baseline;

/// `std::array::from_fn` for kernels. The standard one is often not inlined, and then runs
/// without the vector instructions chosen here.
#[inline(always)]
pub(crate) fn each<T: Copy, const N: usize>(mut make: impl FnMut(usize) -> T) -> [T; N] {
    let mut items = [make(0); N];
    for (index, item) in items.iter_mut().enumerate().skip(1) {
        *item = make(index);
    }
    items
}

/// False for the x86-64 baseline, where a shuffle goes byte by byte.
#[inline(always)]
pub(crate) fn has_byte_shuffle(simd: impl Simd) -> bool {
    #[cfg(target_arch = "x86_64")]
    return simd.level().as_sse4_2().is_some();
    #[cfg(not(target_arch = "x86_64"))]
    return !simd.level().is_fallback();
}

/// Runs a kernel as a function of its own. Inlined into the grower, its loops would share
/// registers with all the rest, and read their pointers from the stack.
macro_rules! apart {
    ($simd:expr, $body:expr) => {
        $crate::simd::call_apart(
            $simd,
            #[inline(always)]
            || $body,
        )
    };
}
pub(crate) use apart;

#[inline(never)]
pub(crate) fn call_apart<R>(simd: impl Simd, kernel: impl FnOnce() -> R) -> R {
    simd.vectorize(kernel)
}

fn capped(cap: &str) -> Result<Level> {
    let best = Level::new();
    match cap {
        "" | "avx512" => Ok(best),
        #[cfg(target_arch = "x86_64")]
        "avx2" => Ok(best.as_avx2().map_or(best, Level::Avx2)),
        #[cfg(not(target_arch = "x86_64"))]
        "avx2" => Ok(best),
        "scalar" => Ok(Level::baseline()),
        _ => Err(Error::Invalid(format!(
            "BAGRS_SIMD must be \"scalar\", \"avx2\" or \"avx512\", got {cap:?}"
        ))),
    }
}
