//! What the gate reads and says in a git push (gitprotocol-pack, gitprotocol-http).

const SERVICE: &[u8] = b"# service=git-receive-pack";
pub const FLUSH: &[u8] = b"0000";
const LENGTH_DIGITS: usize = 4;
const MAX_LINE: usize = 65_520 - LENGTH_DIGITS;
/// What fits in a packet of the narrower side band.
const MAX_BAND_DATA: usize = 995;
const MAX_MESSAGE: usize = 2_000;
/// Rules read them again for each ref.
const MAX_OPTION_BYTES: usize = 4096;

/// Adds the `no-thin` capability to the start of a receive-pack advertisement, so that the client sends no
/// delta whose base is only on the server. `None` asks for more bytes. Anything else comes back unchanged.
pub fn without_thin_packs(advertisement: &[u8]) -> Option<Vec<u8>> {
    match with_no_thin(advertisement) {
        Ok(changed) => Some(changed),
        Err(NoLine::Yet) => None,
        Err(NoLine::Ever) => Some(advertisement.to_vec()),
    }
}

fn with_no_thin(advertisement: &[u8]) -> Result<Vec<u8>, NoLine> {
    // Judged before the line is whole, or any text that starts with a number would be waited for.
    if !advertisement.iter().skip(LENGTH_DIGITS).zip(SERVICE).all(|(byte, wanted)| byte == wanted) {
        return Err(NoLine::Ever);
    }
    let mut lines = Lines(advertisement);
    while lines.next()?.is_some() {}
    let (before, line) = loop {
        let (before, _) = advertisement.split_at(advertisement.len() - lines.0.len());
        match lines.next()?.ok_or(NoLine::Ever)? {
            b"version 1" => {}
            line => break (before, line),
        }
    };
    let (_, capabilities) = split_at_zero(line).ok_or(NoLine::Ever)?;
    let line = [line, b" no-thin\n"].concat();
    if has(capabilities, b"no-thin") || line.len() > MAX_LINE {
        return Err(NoLine::Ever);
    }
    Ok([before, &packet(&line), lines.0].concat())
}

/// The answer that makes git fail and print `message` for each ref in `request_start`. `None` if that is
/// not the start of a push that asks for a report.
pub fn rejection(request_start: &[u8], message: &str) -> Option<Vec<u8>> {
    let mut lines = Lines(request_start);
    let mut lines = std::iter::from_fn(|| lines.next().ok().flatten());
    let (first, capabilities) = split_at_zero(lines.find(|line| !line.starts_with(b"shallow "))?)?;
    if !has(capabilities, b"report-status") && !has(capabilities, b"report-status-v2") {
        return None;
    }
    // In a signed push the commands are among the lines of the certificate.
    let refs: Vec<_> =
        std::iter::once(first).chain(lines).filter_map(command).map(|[_, _, name]| name).collect();
    if refs.is_empty() {
        return None;
    }
    let message: String = message.replace(char::is_control, " ").chars().take(MAX_MESSAGE).collect();
    let mut report = packet(b"unpack ok\n");
    for name in refs {
        let mut line = [b"ng ", name, b" ", message.as_bytes(), b"\n"].concat();
        line.truncate(MAX_LINE);
        report.extend(packet(&line));
    }
    report.extend(FLUSH);
    if has(capabilities, b"side-band-64k") || has(capabilities, b"side-band") {
        report = report.chunks(MAX_BAND_DATA).flat_map(|data| packet(&[b"\x01", data].concat())).collect();
        report.extend(FLUSH);
    }
    Some(report)
}

/// The lines of a push, its options included, and what follows them. `None` unless that is a pack or nothing.
pub fn lines_and_pack(request_start: &[u8]) -> Option<(Vec<&[u8]>, &[u8])> {
    let (mut lines, mut all) = (Lines(request_start), Vec::new());
    while !lines.0.is_empty() && !lines.0.starts_with(b"PACK") {
        all.extend(lines.next().ok()?);
    }
    Some((all, lines.0))
}

pub struct Commands<'a> {
    pub updates: Vec<Update<'a>>,
    pub options: Vec<&'a str>,
}

pub struct Update<'a> {
    pub old: &'a str,
    pub new: &'a str,
    pub name: &'a str,
}

/// All that a push asks for, from the start of its body. Any line that is not understood fails it.
pub fn commands(request_start: &[u8]) -> Result<Commands<'_>, &'static str> {
    const UNCLEAR: &str = "its list of refs is signed, malformed or over 1 MiB";
    let mut lines = Lines(request_start);
    let mut next = || lines.next().map_err(|_| UNCLEAR);
    let (mut updates, mut options, mut has_options) = (Vec::new(), Vec::new(), false);
    while let Some(line) = next()? {
        if !line.starts_with(b"shallow ") {
            let (line, capabilities) = split_at_zero(line).unwrap_or((line, b""));
            has_options |= memchr::memmem::find(capabilities, b"push-options").is_some();
            updates.push(update(line).ok_or(UNCLEAR)?);
        }
    }
    while has_options && let Some(line) = next()? {
        options.push(str::from_utf8(line).map_err(|_| UNCLEAR)?);
    }
    if options.iter().map(|option| option.len() + size_of::<String>()).sum::<usize>() > MAX_OPTION_BYTES {
        return Err("its options are too long");
    }
    if updates.is_empty() { Err(UNCLEAR) } else { Ok(Commands { updates, options }) }
}

/// A name that git-check-ref-format refuses could, on a lax server, lead out of the prefix that a rule matched.
fn update(line: &[u8]) -> Option<Update<'_>> {
    let [old, new, name] = command(line)?.map(|word| str::from_utf8(word).ok());
    let is_plain = |name: &&str| {
        name.starts_with("refs/")
            && !name.contains(|c: char| c.is_ascii_control() || " \\".contains(c))
            && name.split('/').all(|part| !part.is_empty() && !part.starts_with('.'))
    };
    Some(Update { old: old?, new: new?, name: name.filter(is_plain)? })
}

/// The old id, the new id and the name.
fn command(line: &[u8]) -> Option<[&[u8]; 3]> {
    let is_id = |word: &[u8]| matches!(word.len(), 40 | 64) && word.iter().all(u8::is_ascii_hexdigit);
    let mut words = line.splitn(3, |&byte| byte == b' ');
    Some([words.next().filter(|word| is_id(word))?, words.next().filter(|word| is_id(word))?, words.next()?])
}

fn split_at_zero(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut parts = line.splitn(2, |&byte| byte == 0);
    parts.next().zip(parts.next())
}

fn has(capabilities: &[u8], wanted: &[u8]) -> bool {
    capabilities.split(|&byte| byte == b' ').any(|capability| capability == wanted)
}

fn packet(data: &[u8]) -> Vec<u8> {
    [format!("{:04x}", data.len() + LENGTH_DIGITS).as_bytes(), data].concat()
}

enum NoLine {
    Yet,
    Ever,
}

/// What is left of some pkt-lines.
struct Lines<'a>(&'a [u8]);

impl<'a> Lines<'a> {
    /// Without its line feed. `None` for a flush.
    fn next(&mut self) -> Result<Option<&'a [u8]>, NoLine> {
        let mut digits = self.0.iter().take(LENGTH_DIGITS).map(|&digit| char::from(digit).to_digit(16));
        let length = digits.try_fold(0, |length, digit| Some(length << 4 | digit? as usize));
        let length = length.ok_or(NoLine::Ever)?;
        let packet;
        (packet, self.0) = self.0.split_at_checked(length.max(LENGTH_DIGITS)).ok_or(NoLine::Yet)?;
        if length == 0 {
            return Ok(None);
        }
        let line = packet.get(LENGTH_DIGITS..length).ok_or(NoLine::Ever)?;
        Ok(Some(line.strip_suffix(b"\n").unwrap_or(line)))
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::path::Path;
    use std::process::{Command, Stdio};

    use super::*;

    const HEADER: &[u8] = b"001f# service=git-receive-pack\n0000";

    fn shell(home: &Path, script: &str) -> Command {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(home).env_clear().env("HOME", home);
        shell.env("GIT_CONFIG_NOSYSTEM", "1").env("PATH", std::env::var_os("PATH").unwrap());
        shell
    }

    fn command(name: &str) -> String {
        format!("{} {} refs/heads/{name}", "0".repeat(40), "a".repeat(40))
    }

    #[test]
    fn the_capability_is_added_once_its_line_is_whole() {
        for version in ["", "000eversion 1\n"] {
            let start = |line: &[u8]| [HEADER, version.as_bytes(), &packet(line)].concat();
            let (plain, changed) = (start(b"id name\0atomic\n"), start(b"id name\0atomic no-thin\n"));
            assert!((0..plain.len()).all(|cut| without_thin_packs(&plain[..cut]).is_none()));
            assert_eq!(
                without_thin_packs(&[&plain[..], b"00"].concat()).unwrap(),
                [&changed[..], b"00"].concat()
            );
            assert_eq!(without_thin_packs(&changed).unwrap(), changed);
        }
    }

    #[test]
    fn other_answers_are_unchanged() {
        for other in [&b"<h"[..], b"2024 was", b"001e# service=git-upload-pack\n", &[HEADER, FLUSH].concat()]
        {
            assert_eq!(without_thin_packs(other).unwrap(), other);
        }
    }

    #[test]
    fn a_shallow_signed_push_is_rejected() {
        let update = command("main") + "\n";
        let lines =
            ["shallow abc\n", "push-cert\0 report-status", "pusher a b\n", "\n", &update, "push-cert-end\n"];
        let request = lines.map(|line| packet(line.as_bytes())).concat();
        assert_eq!(
            rejection(&request, "no\nway").unwrap(),
            b"000eunpack ok\n001eng refs/heads/main no way\n0000"
        );
    }

    #[test]
    fn only_a_push_that_asks_gets_a_report() {
        let unasked = packet((command("main") + "\0 atomic").as_bytes());
        for other in [&b""[..], FLUSH, b"0001", b"{}", b"0014command=ls-refs\n", &unasked] {
            assert_eq!(rejection(other, "no"), None);
        }
    }

    #[test]
    fn real_git_sends_whole_objects_and_prints_the_message() {
        let home = tempfile::tempdir().unwrap();
        let prepare = "commit() { git add -A; git -c user.name=a -c user.email=a commit -qm change; }
            git init -q -b main work; cd work; seq 9000 >file; commit; git clone -q --bare . ../server
            echo more >>file; commit; git branch other
            git receive-pack --stateless-rpc --advertise-refs ../server";
        let refs = shell(home.path(), prepare).output().unwrap().stdout;
        let advertisement = without_thin_packs(&[HEADER, &refs].concat()).unwrap();

        let push = "cd work; exec git send-pack --stateless-rpc --thin --no-progress ../server main other";
        let mut git = shell(home.path(), push);
        let mut git =
            git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut to_git, mut from_git) = (git.stdin.take().unwrap(), git.stdout.take().unwrap());
        to_git.write_all(&advertisement[HEADER.len()..]).unwrap();
        // It wraps the request in pkt-lines of its own, for the program that speaks HTTP.
        let mut request = Vec::new();
        loop {
            let mut length = [0; LENGTH_DIGITS];
            from_git.read_exact(&mut length).unwrap();
            match u64::from_str_radix(str::from_utf8(&length).unwrap(), 16).unwrap() {
                0 => break,
                length => (&mut from_git).take(length - 4).read_to_end(&mut request).unwrap(),
            };
        }
        assert!(request.len() > 10_000, "the file was sent as a delta");

        let message = "it holds a key. ".repeat(40);
        to_git.write_all(&rejection(&request, &message).unwrap()).unwrap();
        drop(to_git);
        let ended = git.wait_with_output().unwrap();
        let printed = String::from_utf8(ended.stderr).unwrap();
        assert!(!ended.status.success());
        for name in ["main", "other"] {
            assert!(
                printed.contains(&format!("[remote rejected] {name} -> {name} ({message})")),
                "{printed}"
            );
        }
    }

    #[test]
    fn fuzz_an_advertisement_changes_once_and_by_one_word() {
        let example = [HEADER, b"000eversion 1\n", &packet(b"id name\0atomic\n"), FLUSH].concat();
        exeat_fuzz::fuzz(2000, [example], |start| {
            let Some(changed) = without_thin_packs(start).filter(|changed| changed != start) else {
                return false;
            };
            assert!(matches!(changed.len() - start.len(), 8 | 9));
            assert_eq!(without_thin_packs(&changed), Some(changed));
            true
        });
    }

    #[test]
    fn fuzz_each_ref_of_a_push_is_plain_and_its_rejection_is_well_formed() {
        let first = command("main") + "\0 report-status side-band-64k push-options";
        let lines = ["shallow abc\n", &first, &command("b/c")].map(|line| packet(line.as_bytes())).concat();
        let example = [&lines, FLUSH, &packet(b"ci.skip"), FLUSH, b"PACK"].concat();
        exeat_fuzz::fuzz(2000, [example], |start| {
            lines_and_pack(start).inspect(|(_, pack)| assert!(pack.is_empty() || pack.starts_with(b"PACK")));
            rejection(start, "no").inspect(|report| assert!(lines_and_pack(report).unwrap().1.is_empty()));
            let Ok(Commands { updates, .. }) = commands(start) else { return false };
            assert!(
                updates.iter().all(|update| update.name.starts_with("refs/") && !update.name.contains("/."))
            );
            true
        });
    }
}
