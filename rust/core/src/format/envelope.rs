//! The outside of a file: signature, version, length, compressed sections and checksum.

use zstd::zstd_safe;

use super::cursor::{Cursor, length_bytes};
use crate::{Error, Result, ensure, memory};

/// As in PNG, the first and last bytes expose a transfer that took the file for text.
const SIGNATURE: &[u8; 8] = b"\x89bagrs\r\n";
const VERSION: usize = 1;

/// The signature, the version and the file's length: the same in every version, as is the checksum.
const HEADER_BYTES: usize = 24;
const CHECKSUM_BYTES: usize = 4;

/// The streams have few long repeats, so higher levels take longer for little gain.
const COMPRESSION_LEVEL: i32 = 1;

/// A section that would shrink further is padded, so a small file cannot claim a vast memory.
const MOST_EXPANSION: usize = 256;

pub fn damaged(cause: &str) -> Error {
    Error::Invalid(format!("the model file is damaged: {cause}"))
}

/// Refuses a foreign file by its first bytes, however few.
pub fn check_signature(start: &[u8]) -> Result<()> {
    ensure!(
        start.iter().zip(SIGNATURE).all(|(found, expected)| found == expected),
        "not a bagrs model file: it starts with \"{}\"",
        start[..start.len().min(SIGNATURE.len())].escape_ascii()
    );
    Ok(())
}

/// A section as it is stored.
pub fn compress(plain: &[u8]) -> Result<Vec<u8>> {
    let mut frame = Vec::new();
    memory::reserve(&mut frame, zstd_safe::compress_bound(plain.len()))?;
    // With room for the worst case, only the compressor's own allocations can fail.
    zstd_safe::compress(&mut frame, plain, COMPRESSION_LEVEL)
        .map_err(|_| Error::OutOfMemory { bytes: plain.len() })?;
    let padding = memory::filled((plain.len() / MOST_EXPANSION).saturating_sub(frame.len()), 0)?;
    joined(&[&length_bytes(plain.len()), &length_bytes(frame.len()), &frame, &padding], 0)
}

/// A whole file, from sections that [`compress`] made.
pub fn seal(blocks: &[Vec<u8>], attachments: &[Vec<u8>]) -> Result<Vec<u8>> {
    let counts = [blocks.len(), attachments.len()].map(length_bytes);
    let mut body = vec![counts.as_flattened()];
    body.extend(blocks.iter().chain(attachments).map(Vec::as_slice));
    let length = HEADER_BYTES + body.iter().map(|part| part.len()).sum::<usize>() + CHECKSUM_BYTES;
    let header = [*SIGNATURE, length_bytes(VERSION), length_bytes(length)];
    body.insert(0, header.as_flattened());
    let mut file = joined(&body, CHECKSUM_BYTES)?;
    file.extend(crc32fast::hash(&file).to_le_bytes());
    Ok(file)
}

fn joined(parts: &[&[u8]], spare: usize) -> Result<Vec<u8>> {
    let mut whole = Vec::new();
    memory::reserve(&mut whole, parts.iter().map(|part| part.len()).sum::<usize>() + spare)?;
    parts.iter().for_each(|part| whole.extend_from_slice(part));
    Ok(whole)
}

/// What lies between the header and the checksum of a sound file.
pub fn unseal(file: &[u8]) -> Result<&[u8]> {
    check_signature(file)?;
    let found = file.len();
    if found < HEADER_BYTES + CHECKSUM_BYTES {
        return Err(damaged(&format!("it has only {found} bytes")));
    }
    let (checked, checksum) = file.split_at(found - CHECKSUM_BYTES);
    let mut cursor = Cursor(&checked[SIGNATURE.len()..]);
    let (version, length) = (cursor.length()?, cursor.length()?);
    if length != found {
        return Err(damaged(&format!("it has {found} bytes, but should have {length}")));
    }
    // Before the version, so that a damaged version is not taken for a newer one.
    if crc32fast::hash(checked).to_le_bytes() != checksum {
        return Err(damaged("its checksum does not match"));
    }
    ensure!(
        version <= VERSION,
        "the model file is of format version {version}, newer than the {VERSION} that this release \
         reads; upgrade bagrs"
    );
    if version == 0 { Err(damaged("there is no format version 0")) } else { Ok(cursor.0) }
}

pub struct Contents<'a> {
    pub blocks: Vec<Section<'a>>,
    pub attachments: Vec<Section<'a>>,
}

impl<'a> Contents<'a> {
    pub fn read(body: &'a [u8]) -> Result<Self> {
        let mut cursor = Cursor(body);
        let (blocks, attachments) = (cursor.length()?, cursor.length()?);
        let mut sections =
            |count| (0..count).map(|_| Section::read(&mut cursor)).collect::<Result<Vec<_>>>();
        let contents = Self { blocks: sections(blocks)?, attachments: sections(attachments)? };
        cursor.finish().map(|()| contents)
    }
}

pub struct Section<'a> {
    pub plain_length: usize,
    frame: &'a [u8],
}

impl<'a> Section<'a> {
    fn read(cursor: &mut Cursor<'a>) -> Result<Self> {
        let (plain_length, frame_length) = (cursor.length()?, cursor.length()?);
        let padded = cursor.take(frame_length.max(plain_length / MOST_EXPANSION))?;
        Ok(Self { plain_length, frame: &padded[..frame_length] })
    }

    pub fn expand_into(&self, plain: &mut Vec<u8>) -> Result<()> {
        plain.clear();
        memory::reserve(plain, self.plain_length)?;
        let written = zstd_safe::decompress(plain, self.frame);
        ensure!(
            written == Ok(self.plain_length),
            "a section does not expand to its {} bytes",
            self.plain_length
        );
        Ok(())
    }
}
