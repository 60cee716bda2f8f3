//! Calls to the `replay` fixture: one connection for each call, with one JSON value in each direction.

use std::io::{BufReader, Write};
use std::net::{Ipv4Addr, TcpStream};

use serde_json::{Value, json};
use windows::Win32::Foundation::HWND;
use windows::Win32::UI::Accessibility::UIA_E_ELEMENTNOTAVAILABLE;
use windows::Win32::UI::WindowsAndMessaging::{GA_ROOT, GetAncestor, GetPropW};
use windows::core::{HRESULT, w};

use crate::com::Result;

const ELEMENT_NOT_AVAILABLE: HRESULT = HRESULT(UIA_E_ELEMENTNOTAVAILABLE as i32);

#[derive(Clone, Copy, PartialEq)]
pub struct ElementAddress {
    port: u16,
    index: u64,
}

impl ElementAddress {
    /// The element of `window`. A window of another program has none.
    pub fn from_window(window: HWND) -> Result<Self> {
        // SAFETY: Windows validates the handles, and the names are constants.
        let (port, number) = unsafe {
            (GetPropW(GetAncestor(window, GA_ROOT), w!("ReplayPort")).0, GetPropW(window, w!("ReplayElement")).0)
        };
        let index = (number as u64).checked_sub(1).ok_or(ELEMENT_NOT_AVAILABLE)?;
        Ok(Self { port: port as u16, index })
    }

    /// Another element of the same fixture, or `None` if `index` is null.
    pub fn with_index(self, index: &Value) -> Option<Self> {
        Some(Self { index: index.as_u64()?, ..self })
    }

    pub fn call_method(self, method: &str, argument: Value) -> Result<Value> {
        let exchange = || -> std::io::Result<Value> {
            let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port))?;
            let request = json!({"element": self.index, "method": method, "argument": argument});
            stream.write_all(format!("{request}\n").as_bytes())?;
            Ok(serde_json::from_reader(BufReader::new(stream))?)
        };
        let mut response = exchange().map_err(|_| ELEMENT_NOT_AVAILABLE)?;
        response["error"].as_u64().map_or(Ok(response["result"].take()), |code| Err(HRESULT(code as i32)))
    }
}
