//! `exeat completions`, read by a real bash and a real man.

use std::fs;
use std::process::Command;

use crate::home::{Home, Ran};

/// Calls the registered function as bash does on Tab, with the arguments as the line so far.
const PRESS_TAB: &str = r#"
source "$HOME/exeat.bash"
[[ $(complete -p exeat) =~ -F\ ([^ ]+) ]]
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
"${BASH_REMATCH[1]}" exeat "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
echo "${COMPREPLY[*]}""#;

fn program(home: &Home, name: &str) -> Command {
    let mut command = Command::new(name);
    command.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", home.path("")).env("LANG", "C.UTF-8");
    command
}

#[test]
fn bash_offers_commands_options_and_values() {
    let home = Home::new();
    home.write("exeat.bash", home.run(&["completions", "bash"]).exits(0));
    for (line, offered) in [
        ("exeat se", "serve session"),
        ("exeat audit ve", "verify"),
        ("exeat run --wi", "--with"),
        ("exeat session new --ten", "--tenant"),
        ("exeat check --pol", "--policy"),
        ("exeat completions z", "zsh"),
    ] {
        let ran = Ran::of(program(&home, "bash").args(["-c", PRESS_TAB, "bash"]).args(line.split(' ')));
        assert_eq!(ran.exits(0).trim(), offered, "{line}");
    }
}

#[test]
fn every_shell_gets_a_script_and_bad_usage_none() {
    let home = Home::new();
    for shell in ["elvish", "fish", "powershell", "zsh"] {
        assert!(home.run(&["completions", shell]).exits(0).contains("allow-nested-sandbox"), "{shell}");
    }
    home.run(&["completions", "csh"]).fails(&["csh", "bash"]);
    home.run(&["completions"]).fails(&["SHELL", "--man"]);
    home.run(&["completions", "bash", "--man", "pages"]).fails(&["--man"]);
    home.run(&["completions", "--man", &home.write("file", "")]).fails(&["file cannot be written"]);
}

#[test]
fn man_finds_and_renders_each_page_that_the_first_one_names() {
    let home = Home::new();
    home.run(&["completions", "--man", "man/man1"]).exits(0);
    let man = |pages: &[&str]| {
        let mut man = program(&home, "man");
        man.env("MANPATH", home.path("work/man")).env("MANWIDTH", "200");
        let ran = Ran::of(man.args(["--warnings", "--no-hyphenation", "--no-justification"]).args(pages));
        assert_eq!(ran.stderr, "");
        ran.exits(0)
    };

    let first = man(&["exeat"]);
    let named: Vec<_> = first.lines().filter_map(|line| line.trim().strip_suffix("(1)")).collect();
    assert!(named.contains(&"exeat-run") && first.contains("Exit status"), "{first}");
    for name in named.iter().filter(|name| !name.contains(' ')) {
        assert!(fs::exists(home.path(&format!("work/man/man1/{name}.1"))).unwrap(), "{name}");
    }
    let others = man(&["exeat-run", "exeat-session-new"]);
    for words in ["exeat run [--with", "exeat session new", "--tenant", "EXEAT_POLICY"] {
        assert!(others.contains(words), "no {words} in {others}");
    }
}
