//! The choice of vector instructions, made once at run time.
//!
//! Kernels use fixed-width vectors and no fused or approximate operation, so that every level
//! gives the same bits.

use std::sync::LazyLock;

use fearless_simd::Level;

use crate::{Error, Result};

/// The best level this processor has, capped by the environment variable `BAGRS_SIMD`.
pub fn level() -> Result<Level> {
    static CHOSEN: LazyLock<Result<Level>> =
        LazyLock::new(|| capped(&std::env::var("BAGRS_SIMD").unwrap_or_default()));
    CHOSEN.clone()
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
