//! A PDF's text, page by page, in the order in which it is drawn.

mod lines;
mod sheet;

use hayro_interpret::hayro_syntax::{LoadPdfError, Pdf};
use hayro_interpret::kurbo::Rect;
use hayro_interpret::{Context, InterpreterCache, InterpreterSettings, TransformExt, interpret_page};

use self::sheet::Sheet;
use crate::worker::{Fault, MAX_TEXT};
use crate::{Page, invisible};

pub(crate) fn read(bytes: &[u8]) -> Result<Page, Fault> {
    let pdf = Pdf::new(bytes.to_vec()).map_err(|error| match error {
        LoadPdfError::Decryption(_) => Fault::Encrypted,
        LoadPdfError::Invalid => Fault::Damaged,
    })?;
    let cache = InterpreterCache::new();
    let mut whole = Page::default();
    let (mut known, mut unknown, mut has_text) = (0, 0, false);
    for (index, page) in pdf.pages().iter().enumerate() {
        let (width, height) = page.render_dimensions();
        let bounds = Rect::new(0.0, 0.0, width.into(), height.into());
        let transform = page.initial_transform(true).to_kurbo();
        let mut context = Context::new(transform, bounds, &cache, pdf.xref(), InterpreterSettings::default());
        let mut sheet = Sheet::new(bounds);
        interpret_page(page, &mut context, &mut sheet);
        (known, unknown) = (known + sheet.known, unknown + sheet.unknown);
        let Page { text, hidden } = sheet.finish();
        has_text |= !text.is_empty();
        let gap = if index > 0 { "\n" } else { "" };
        let note = if text.is_empty() { ": no text" } else { "" };
        whole.text += &format!("{gap}[Page {}{note}]\n{text}", index + 1);
        invisible::note(&mut whole.hidden, &hidden);
        if whole.text.len() + whole.hidden.len() > MAX_TEXT {
            return Err(Fault::TooLarge);
        }
    }
    match () {
        () if pdf.pages().is_empty() => Err(Fault::Damaged),
        () if unknown > known => Err(Fault::UnknownLetters),
        () if !has_text => Err(Fault::Scanned),
        () => Ok(whole),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONTENTS: [&str; 3] = [
        r"BT /F 12 Tf 72 700 Td [(a) 20 (b) -300 (c\351)] TJ 0 -14 Td 2 Tr (d) Tj 0 1 -1 0 99 99 Tm 50 Tz <4142> Tj ET",
        "q 0 g 60 690 200 30 re f 9 w 0 0 m 9 9 20 0 99 99 c S 0 0 300 792 re W n /G gs /X Do Q BT /F 9 Tf 1 g (e) Tj ET",
        "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q BT /T 8 Tf 9 9 Td 3 Tr (a) Tj /F 7 Tf (f) ' ET",
    ];

    /// It has no table of offsets, which any change would spoil.
    fn file(content: &[u8]) -> Vec<u8> {
        let stream = |number: u8, keys: &str, data: &[u8]| {
            let start = format!("{number} 0 obj\n<< {keys} /Length {} >>\nstream\n", data.len());
            [start.as_bytes(), data, b"\nendstream\nendobj\n"].concat()
        };
        let start = "%PDF-1.4\n1 0 obj\n<< /Type /Catalog /Pages 2 0 R >>\nendobj\n\
            2 0 obj\n<< /Type /Pages /Kids [3 0 R] /Count 1 >>\nendobj\n\
            3 0 obj\n<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Rotate 0 /Contents 4 0 R /Resources << \
            /ExtGState << /G << /ca 0.5 /BM /Multiply >> >> /XObject << /X 5 0 R >> /Font << \
            /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding /ToUnicode 7 0 R >> \
            /T << /Type /Font /Subtype /Type3 /FontMatrix [.1 0 0 .1 0 0] /FontBBox [0 0 9 9] /FirstChar 97 /LastChar 97 \
            /Widths [9] /Encoding << /Differences [97 /a] >> /CharProcs << /a 6 0 R >> >> >> >> >>\nendobj\n";
        let form = "/Subtype /Form /BBox [0 0 612 792] /Group << /S /Transparency >>";
        let letters = "1 begincodespacerange <00> <ff> endcodespacerange 2 beginbfchar <41> <fb01> <42> <0043200b> endbfchar";
        [
            start.into(),
            stream(4, "", content),
            stream(5, form, b"BT /F 20 Tf 99 99 Td (g) Tj ET"),
            stream(6, "", b"9 0 d0 0 0 9 9 re f"),
            stream(7, "", letters.as_bytes()),
            "trailer\n<< /Root 1 0 R >>\n%%EOF\n".into(),
        ]
        .concat()
    }

    /// Whether it was read.
    fn is_in_pages(file: &[u8]) -> bool {
        let Ok(page) = read(file) else { return false };
        assert!(page.text.starts_with("[Page 1"), "{:?}", page.text);
        let shown = invisible::strip(&page.text, &mut String::new()).into_owned();
        assert!(!shown.contains(|c: char| c.is_control() && !c.is_whitespace()), "{shown:?}");
        true
    }

    #[test]
    fn fuzz_whatever_is_drawn_is_read_or_refused() {
        assert!(CONTENTS.iter().all(|content| is_in_pages(&file(content.as_bytes()))));
        exeat_fuzz::fuzz(200, CONTENTS, |content| is_in_pages(&file(content)));
    }

    #[test]
    fn fuzz_a_damaged_file_is_read_or_refused() {
        exeat_fuzz::fuzz(200, CONTENTS.map(|content| file(content.as_bytes())), is_in_pages);
    }
}
