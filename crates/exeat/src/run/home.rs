//! What tools keep in a home folder and in a working tree, sorted by what the sandbox does with it.
//! `docs/sandbox.md` repeats these lists.

use std::env;
use std::path::{Path, PathBuf};

use super::way::real;

/// Tools may add entries here, which vanish with the run. Those that exist are read-only.
pub const OPEN: &[&str] = &[
    ".config",
    ".local/share",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".local/state",
    ".cargo",
    ".gradle",
    ".m2",
    ".npm",
    "go",
];

/// Left out of those, since their tool must write them even to run what is there, and makes them anew.
pub const REMADE: &[&str] =
    &[".local/share/uv/python/.lock", ".local/share/uv/python/.temp", ".local/share/uv/tools/.lock"];

/// Each run starts these empty but for what the next lists put in: the rest may be secret, or run later.
pub const PRIVATE: &[&str] = &[".claude", ".codex", ".gemini", ".aider", ".npm/_npx", ".npm/_logs"];

/// Shown read-only in those.
pub const SHOWN: &[&str] = &[
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/CLAUDE.md",
    ".claude/keybindings.json",
    ".claude/agents",
    ".claude/commands",
    ".claude/hooks",
    ".claude/local",
    ".claude/output-styles",
    ".claude/plugins",
    ".claude/rules",
    ".claude/skills",
    ".codex/AGENTS.md",
    ".codex/hooks.json",
    ".codex/agents",
    ".codex/packages/standalone",
    ".codex/prompts",
    ".codex/rules",
    ".codex/skills",
    ".gemini/settings.json",
    ".gemini/GEMINI.md",
    ".gemini/commands",
    ".gemini/extensions",
];

/// Their tools must be able to write these, and they can name programs to run: each run gets a copy.
pub const COPIED: &[&str] = &[".codex/config.toml"];

/// Written for real. A name that ends in a slash is a folder, which the state folder stands in for if it is missing.
pub const KEPT: &[&str] = &[
    ".cache/",
    ".npm/_cacache/",
    ".cargo/registry/",
    ".cargo/git/",
    "go/pkg/",
    ".m2/repository/",
    ".gradle/caches/",
    ".gradle/wrapper/",
    ".bun/install/cache",
    ".yarn/berry/cache",
    ".local/share/pnpm/store",
    ".claude/projects/",
    ".claude/plans/",
    ".claude/file-history/",
    ".claude/todos",
    ".claude/history.jsonl",
    ".codex/sessions/",
    ".codex/history.jsonl",
    ".codex/session_index.jsonl",
    ".gemini/tmp",
];

/// Each moves one cache, which is then written for real.
pub const CACHE_VARIABLES: &[&str] =
    &["PIP_CACHE_DIR", "UV_CACHE_DIR", "npm_config_cache", "GOCACHE", "GOMODCACHE", "CARGO_TARGET_DIR"];

pub const KEY_STORES: &[&str] = &[
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".oci",
    ".password-store",
    ".pki",
    ".netrc",
    ".git-credentials",
    ".pypirc",
    ".pgpass",
    ".my.cnf",
    ".vault-token",
    ".s3cfg",
    ".boto",
    ".databrickscfg",
    ".sfdx",
    ".sf",
    ".fly",
    ".claude.json",
    ".claude/.credentials.json",
    ".claude/backups",
    ".codex/auth.json",
    ".codex/.credentials.json",
    ".gemini/oauth_creds.json",
    ".claude.json.backup",
    ".docker/config.json",
    ".terraform.d/credentials.tfrc.json",
    ".gem/credentials",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".m2/settings-security.xml",
    ".copilot/config.json",
    ".cache/huggingface/token",
    ".cache/huggingface/stored_tokens",
    ".config/gh/hosts.yml",
    ".config/git/credentials",
    ".config/gcloud",
    ".config/glab-cli",
    ".config/hub",
    ".config/op",
    ".config/sops",
    ".config/doctl",
    ".config/rclone",
    ".config/stripe",
    ".config/anthropic",
    ".config/github-copilot",
    ".config/containers/auth.json",
    ".config/exeat",
    ".local/state/exeat",
    ".local/share/keyrings",
    ".local/share/kwalletd",
    ".local/share/python_keyring",
    ".local/share/opencode/auth.json",
    ".local/share/uv/credentials",
    // Browsers' cookies and passwords, and what was once typed at a prompt.
    ".mozilla",
    ".thunderbird",
    ".config/google-chrome",
    ".config/chromium",
    ".config/BraveSoftware",
    ".config/microsoft-edge",
    ".bash_history",
    ".zsh_history",
    ".python_history",
    ".psql_history",
    ".mysql_history",
    ".local/share/fish/fish_history",
];

/// Settings that tools need, which may have a token on some line.
pub const MIXED: &[&str] = &[".npmrc", ".yarnrc.yml", ".gradle/gradle.properties"];

pub const MIXED_IN_TREE: &[&str] =
    &[".env", ".env.local", ".envrc", ".mcp.json", ".claude/settings.json", ".claude/settings.local.json"];

/// Where the variables that hold keys are usually set.
pub const START_UP: &[&str] = &[
    ".profile",
    ".bashrc",
    ".bash_profile",
    ".bash_login",
    ".bash_logout",
    ".bash_aliases",
    ".zshenv",
    ".zprofile",
    ".zshrc",
    ".zlogin",
    ".config/fish/config.fish",
    ".gitconfig",
];

/// These stay read-only, with those above, even where `--write` opens the folder that they are in.
pub const RUNS_LATER: &[&str] = &[
    ".config/exeat",
    ".config/git",
    ".config/fish",
    ".config/systemd",
    ".config/autostart",
    ".config/environment.d",
    ".config/Code/User",
    ".config/opencode",
    ".local/bin",
    ".cargo/bin",
    ".cargo/config.toml",
    ".gradle/init.d",
    ".cursor/mcp.json",
    ".cursor/hooks.json",
    ".cursor/cli-config.json",
    ".config/cursor",
    ".copilot",
];

/// Entries of `~/.cache` that start so are run by git's hooks, or by a shell as it starts.
pub const RUN_FROM_CACHE: &[&str] = &["pre-commit", "p10k-", "gitstatus", "zsh", "oh-my-zsh", "fish"];

/// The same in a working tree.
pub const RUNS_LATER_IN_TREE: &[&str] = &[
    ".mcp.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/hooks",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".cursor/mcp.json",
    ".cursor/hooks.json",
    ".cursor/cli.json",
    ".gemini/settings.json",
    ".vscode/mcp.json",
    ".vscode/settings.json",
    ".vscode/tasks.json",
    ".github/hooks",
    ".github/mcp.json",
    ".github/copilot",
    "opencode.json",
    "opencode.jsonc",
    ".opencode/plugin",
    ".opencode/plugins",
    ".husky",
];

/// The longer names come first.
const MOVED_BY: &[(&str, &str)] = &[
    (".config/gh", "GH_CONFIG_DIR"),
    (".config", "XDG_CONFIG_HOME"),
    (".cache", "XDG_CACHE_HOME"),
    (".local/share", "XDG_DATA_HOME"),
    (".local/state", "XDG_STATE_HOME"),
    (".cargo", "CARGO_HOME"),
    (".gradle", "GRADLE_USER_HOME"),
    (".gnupg", "GNUPGHOME"),
    (".claude", "CLAUDE_CONFIG_DIR"),
    (".codex", "CODEX_HOME"),
    ("go", "GOPATH"),
];

const SYSTEM_FOLDERS: &[&str] = &["/etc", "/usr/bin", "/usr/lib", "/run", "/nix", "/dev"];

pub struct Home(pub Option<PathBuf>);

impl Home {
    pub fn find() -> Self {
        Self(env::home_dir().and_then(|home| home.canonicalize().ok()).filter(|home| home.parent().is_some()))
    }

    /// Where the tool will look for this name.
    pub fn locate(&self, name: &str) -> Option<PathBuf> {
        let moved = MOVED_BY.iter().find_map(|&(folder, variable)| {
            let rest = Path::new(name).strip_prefix(folder).ok()?;
            Some(path_in(variable)?.components().chain(rest.components()).collect())
        });
        moved.or_else(|| self.usual(name))
    }

    /// Whether the home folder is this one, or below it.
    pub fn is_within(&self, folder: &Path) -> bool {
        self.0.as_ref().is_some_and(|home| home.starts_with(folder))
    }

    /// Whether no run, in any tree, can have made this link.
    pub fn trusts(&self, link: &Path) -> bool {
        let Some(folder) = link.parent() else { return true };
        SYSTEM_FOLDERS.iter().any(|system| folder.starts_with(system))
            || ["/", "/tmp", "/var"].iter().any(|shallow| folder == Path::new(shallow))
            || self.is_within(folder)
            || [OPEN, PRIVATE, &[".local"]]
                .concat()
                .into_iter()
                .any(|name| self.locate(name).is_some_and(|ours| real(&ours) == folder))
    }

    /// Where it is when no variable has moved it.
    pub fn usual(&self, name: &str) -> Option<PathBuf> {
        Some(self.0.as_ref()?.join(name.trim_end_matches('/')))
    }
}

pub fn path_in(variable: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os(variable)?)
        .next()
        .filter(|path| path.is_absolute() && path.parent().is_some())
}
