//! Fixes the driver's messages before they are parsed.

use tokio::io::{self, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use uiproof_core::text::with_whole_characters;

const BUFFER_BYTES: usize = 64 << 10;

/// A page that logs half an emoji makes JSON that Rust refuses, and the first such message would end the connection.
pub(crate) fn fixed(from: impl AsyncRead + Unpin + Send + 'static) -> DuplexStream {
    let (fixed, to) = io::duplex(BUFFER_BYTES);
    tokio::spawn(pass_on(BufReader::with_capacity(BUFFER_BYTES, from), to));
    fixed
}

/// Each message comes after its length. Ends when either side does.
async fn pass_on(mut from: impl AsyncRead + Unpin, mut to: DuplexStream) -> io::Result<()> {
    loop {
        let (length, mut message) = (from.read_u32_le().await?, String::new());
        (&mut from).take(length.into()).read_to_string(&mut message).await?;
        to.write_u32_le(length).await?;
        to.write_all(with_whole_characters(&message).as_bytes()).await?;
    }
}
