//! The framing of messages on a browser's pipe and on a holder's endpoint.

use std::io::{BufRead, BufReader, Read, Write};

const MESSAGE_TERMINATOR: u8 = 0;

/// Yields each complete message of `source`, until it ends, fails or has an empty message.
pub fn read_messages(source: impl Read) -> impl Iterator<Item = Vec<u8>> {
    let mut source = BufReader::with_capacity(1 << 16, source);
    std::iter::from_fn(move || {
        let mut message = Vec::new();
        source.read_until(MESSAGE_TERMINATOR, &mut message).ok()?;
        (message.pop()? == MESSAGE_TERMINATOR && !message.is_empty()).then_some(message)
    })
}

/// Writes each of `messages` to `sink`, until they end or it fails.
pub fn write_messages(mut sink: impl Write, messages: impl IntoIterator<Item = Vec<u8>>) {
    for mut message in messages {
        message.push(MESSAGE_TERMINATOR);
        if sink.write_all(&message).is_err() {
            return;
        }
    }
}

/// Like [`write_messages`], and then ends the peer's [`read_messages`]. A named pipe cannot be shut down for that.
pub fn write_messages_and_end(sink: impl Write, messages: impl IntoIterator<Item = Vec<u8>>) {
    write_messages(sink, messages.into_iter().chain([Vec::new()]));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_end_at_an_incomplete_or_empty_one() {
        for stream in [&b"{}\0[1]\0{\"id\""[..], b"{}\0[1]\0\0{}\0"] {
            assert_eq!(Vec::from_iter(read_messages(stream)), [&b"{}"[..], b"[1]"]);
        }
    }
}
