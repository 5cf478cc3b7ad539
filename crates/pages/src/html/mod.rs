//! HTML as markdown of what a person would see.

mod hints;
mod look;
mod parse;
mod survey;
mod twins;
mod walk;

use self::survey::Survey;
use crate::worker::Fault;
use crate::{Page, markdown};

/// In pixels.
pub(crate) const SMALLEST_FONT: f32 = 4.5;
/// The parser searches the open elements at most tags, so depth multiplies its time.
const MAX_DEPTH: usize = 2048;

pub(crate) fn read(source: &str, url: &str, is_xhtml: bool) -> Result<Page, Fault> {
    let (mut page, mut survey) = convert(source, url, is_xhtml, true)?;
    // A page that is drawn wholly by a script may carry its text for those who run none.
    if page.text.is_empty() && survey.has_noscript {
        (page, survey) = convert(source, url, is_xhtml, false)?;
    }
    let title = markdown::title(&survey.title, &mut page.hidden);
    if !title.is_empty() && !page.text.lines().any(|line| line == title.trim_end()) {
        let gap = if page.text.is_empty() { "" } else { "\n" };
        page.text.insert_str(0, &(title + gap));
    }
    Ok(page)
}

fn convert(source: &str, url: &str, is_xhtml: bool, runs_scripts: bool) -> Result<(Page, Survey), Fault> {
    let html = parse::parse(source, is_xhtml, runs_scripts)?;
    let (survey, sheets) = Survey::of(&html, url, runs_scripts);
    Ok((walk::walk(&html, &survey, sheets)?, survey))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PAGES: [&str; 3] = [
        "<!doctype html><title>a</title><style>@media screen and (min-width:1px){p.b>i:not(#c),[d=e]{color:#fff;\
         font:700 0/0 serif!important}} :root{--f:calc(1px*2)} @layer g{u{opacity:1%;font-size:var(--f,5%);&>b{margin:0 -9em}}}\
         </style><p class=b><i>h</i><u d=e>i<b>j</b></u>",
        "<div style='position:absolute;inset:0 auto;clip:rect(0,0,0,0);transform:scale(.1) translateX(-2vw);\
         background:rgb(0 0 0/50%);filter:opacity(0);width:0;overflow:hidden'>a</div><font color=white size=1>b</font>\
         <details><summary>c</summary>d</details><noscript>e</noscript><svg><text>f\u{200b}</text></svg>",
        "<base href=/a/><h1>b</h1><table><tr><th colspan=2>c|<tr><td rowspan=2><code>`d</code><td><a href='e f'>*g</a></table>\
         <ol start=7><li><blockquote><pre class=language-h>```\n i</pre></blockquote><li><img alt=j src=k><br><em> l </em></ol>",
    ];

    #[test]
    fn fuzz_a_page_is_read_or_refused_and_its_text_has_no_control_characters() {
        exeat_fuzz::fuzz_text(300, PAGES, |source| {
            let Ok(page) = read(source, "https://docs.example/a", source.len() % 8 == 0) else {
                return false;
            };
            assert!(!page.text.contains(|c: char| c.is_control() && !c.is_whitespace()), "{:?}", page.text);
            !page.text.is_empty()
        });
    }
}
