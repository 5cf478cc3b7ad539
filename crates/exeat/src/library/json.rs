//! A program's values as JSON that can be inspected.

use std::cell::RefCell;
use std::io::{self, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

/// Lists of `u8` become base64, since no detector reads a list of numbers. The cause of a failure is
/// left out, as it could quote the value.
pub fn of(value: &(impl Serialize + ?Sized)) -> Option<String> {
    let json = RefCell::default();
    let formatter = BytesAsBase64 { json: &json, lists: Vec::new() };
    value.serialize(&mut Serializer::with_formatter(Shared(&json), formatter)).ok()?;
    String::from_utf8(json.into_inner()).ok()
}

struct Shared<'a>(&'a RefCell<Vec<u8>>);

impl Write for Shared<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Only at a list's end is it known to be bytes, and it is then written again.
struct BytesAsBase64<'a> {
    json: &'a RefCell<Vec<u8>>,
    lists: Vec<List>,
}

#[derive(Default)]
struct List {
    start: usize,
    members: usize,
    /// Where the latest member starts, since a `u8` may also stand deeper within one.
    member_start: usize,
    bytes: Vec<u8>,
}

impl Formatter for BytesAsBase64<'_> {
    fn begin_array<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.lists.push(List { start: self.json.borrow().len(), ..List::default() });
        writer.write_all(b"[")
    }

    fn begin_array_value<W: ?Sized + Write>(&mut self, writer: &mut W, first: bool) -> io::Result<()> {
        writer.write_all(if first { b"" } else { b"," })?;
        if let Some(list) = self.lists.last_mut() {
            (list.members, list.member_start) = (list.members + 1, self.json.borrow().len());
        }
        Ok(())
    }

    fn write_u8<W: ?Sized + Write>(&mut self, writer: &mut W, byte: u8) -> io::Result<()> {
        if let Some(list) = self.lists.last_mut().filter(|list| list.member_start == self.json.borrow().len())
        {
            list.bytes.push(byte);
        }
        self.write_u16(writer, byte.into())
    }

    fn end_array<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        match self.lists.pop().filter(|list| list.members > 0 && list.members == list.bytes.len()) {
            Some(List { start, bytes, .. }) => {
                self.json.borrow_mut().truncate(start);
                write!(writer, "\"{}\"", BASE64_STANDARD.encode(bytes))
            }
            None => writer.write_all(b"]"),
        }
    }
}
