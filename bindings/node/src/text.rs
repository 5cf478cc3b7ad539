//! Text, in and out. A Buffer converts it in less than half the time that Node-API takes.

use std::borrow::Cow;
use std::mem::take;

use napi::Either;
use napi_derive::napi;

/// From about here, a string that a Buffer makes stays outside V8's heap, whose fresh pages are slow.
const LONG: usize = 1 << 20;

pub type Text = Either<String, LongText>;

/// The macro takes a plain `&mut` for an instance of a class.
type Room<'a, T> = &'a mut [T];

/// It validates with SIMD, where the standard library is slow outside ASCII.
pub fn as_str(text: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_without_bom_handling(text).0
}

pub fn text_of(text: String) -> Text {
    if text.len() < LONG { Either::A(text) } else { Either::B(LongText(text)) }
}

/// Moving it out frees it, with no wait for the garbage collector.
#[napi]
pub struct LongText(String);

#[napi]
impl LongText {
    #[napi(getter)]
    pub fn bytes(&self) -> f64 {
        self.0.len() as f64
    }

    #[napi(getter)]
    pub fn is_ascii(&self) -> bool {
        self.0.is_ascii()
    }

    /// The room has exactly `bytes` bytes.
    #[napi(catch_unwind)]
    pub fn move_as_ascii(&mut self, room: Room<u8>) {
        room.copy_from_slice(take(&mut self.0).as_bytes());
    }

    /// The room has `bytes` units. Gives how many were filled.
    #[napi(catch_unwind)]
    pub fn move_as_utf16(&mut self, room: Room<u16>) -> f64 {
        encoding_rs::mem::convert_str_to_utf16(&take(&mut self.0), room) as f64
    }
}
