//! Starts a corpus from model files: `seeds CORPUS FILE...`.

use std::path::PathBuf;
use std::{env, fs};

use bagrs_core::format::{block, decode};
use bagrs_core::parallel::Workers;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut paths = env::args_os().skip(1).map(PathBuf::from);
    let corpus = paths.next().ok_or("usage: seeds CORPUS FILE...")?;
    fs::create_dir_all(&corpus)?;
    let workers = Workers::new(1);
    for (number, path) in paths.enumerate() {
        let (forest, _) = decode(&fs::read(path)?, &workers)?;
        let plain = block::write(&forest.slice(0..forest.trees().len().min(2))?, &workers)?;
        fs::write(corpus.join(format!("seed{number}")), plain)?;
    }
    Ok(())
}
