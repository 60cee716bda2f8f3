//! The holder of a browser that the user runs. The browser answers the handshake once the user has allowed it.

use std::io;
use std::net::{Ipv4Addr, TcpStream};
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use tungstenite::client::client_with_config;
use tungstenite::protocol::{Role, WebSocketConfig};
use tungstenite::{Message, WebSocket};

use super::relay::run_relay;
use crate::startup_marker::write_status;

/// How long the user has to answer the browser's question.
pub const CONSENT_TIMEOUT: Duration = Duration::from_secs(120);

/// Returns a socket for reading and one for writing, so that neither blocks the other.
fn connect_sockets(port: u16, path: &str) -> io::Result<[WebSocket<TcpStream>; 2]> {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(CONSENT_TIMEOUT))?;
    let config = Some(WebSocketConfig::default().max_frame_size(None).max_message_size(None));
    let (reader, _) = client_with_config(format!("ws://127.0.0.1:{port}{path}"), stream, config)
        .map_err(|error| io::Error::other(error.to_string()))?;
    reader.get_ref().set_read_timeout(None)?;
    let writer = WebSocket::from_raw_socket(reader.get_ref().try_clone()?, Role::Client, config);
    Ok([reader, writer])
}

/// Returns once the browser has refused or closed the connection.
pub fn run_websocket_holder(marker: &Path, port: u16, path: &str) -> io::Result<()> {
    let [mut reader, mut writer] = connect_sockets(port, path).inspect_err(|_| write_status(marker, None))?;
    let (commands, command_receiver) = mpsc::channel::<Vec<u8>>();
    let mut texts = command_receiver.into_iter().filter_map(|command| String::from_utf8(command).ok());
    std::thread::spawn(move || texts.try_for_each(|text| writer.send(Message::text(text)).ok()));
    let messages = std::iter::from_fn(move || reader.read().ok()).filter(Message::is_text);
    run_relay(marker, messages.map(|message| message.into_data().into()), commands)
}
