//! The working tree's remotes on GitHub. They are read without running git, which would obey the tree.

use std::path::Path;

use exeat_policy::Repository;

use super::repository::text_of;

const HOSTS: &[&str] = &["github.com", "www.github.com", "ssh.github.com"];

pub struct Remote {
    pub repository: Repository,
    /// It is where this tree's work is pushed, not an upstream, a colleague's fork or a submodule.
    pub is_home: bool,
    /// What comes before the repository in its URL, if that is one for SSH.
    pub ssh_prefix: Option<String>,
}

/// One line of git's configuration.
struct Setting<'a> {
    section: String,
    subsection: &'a str,
    key: String,
    value: &'a str,
}

/// Submodules come from here too: the program can write `.gitmodules`, but not this.
pub fn in_config(config: &Path) -> Vec<Remote> {
    remotes(&text_of(config))
}

fn remotes(config: &str) -> Vec<Remote> {
    let settings = settings(config);
    let of_remotes = |key: &'static str| {
        settings.iter().filter(move |setting| setting.section == "remote" && setting.key == key)
    };
    let names: Vec<_> = of_remotes("url").map(|url| url.subsection).collect();
    let only = names.first().copied().filter(|first| names.iter().all(|name| name == first));
    let home = of_remotes("pushdefault").next_back().map(|chosen| chosen.value).or(only).unwrap_or("origin");
    let push_key = if of_remotes("pushurl").any(|url| url.subsection == home) { "pushurl" } else { "url" };

    let urls = settings.iter().filter(|setting| {
        matches!((&*setting.section, &*setting.key), ("remote", "url" | "pushurl") | ("submodule", "url"))
    });
    urls.filter_map(|url| {
        let (repository, ssh_prefix) = on_github(url.value)?;
        let is_home = url.section == "remote" && url.subsection == home && url.key == push_key;
        Some(Remote { repository, is_home, ssh_prefix: ssh_prefix.map(Into::into) })
    })
    .collect()
}

fn settings(config: &str) -> Vec<Setting<'_>> {
    let (mut section, mut subsection, mut settings) = (String::new(), "", Vec::new());
    for line in config.lines().map(str::trim) {
        if let Some(header) = line.strip_prefix('[') {
            let header = header.split(']').next().unwrap_or_default();
            let (name, rest) = header.split_once(' ').unwrap_or((header, ""));
            (section, subsection) = (name.to_lowercase(), rest.trim().trim_matches('"'));
        } else if let Some((key, value)) = line.split_once('=') {
            let value = value.split(['#', ';']).next().unwrap_or_default().trim().trim_matches('"');
            settings.push(Setting {
                section: section.clone(),
                subsection,
                key: key.trim().to_lowercase(),
                value,
            });
        }
    }
    settings
}

/// The repository, and the URL's prefix if it is for SSH.
fn on_github(url: &str) -> Option<(Repository, Option<&str>)> {
    let (is_ssh, (authority, path)) = match url.split_once("://") {
        Some(("https" | "http" | "git", rest)) => (false, rest.split_once('/')?),
        Some(("ssh" | "git+ssh" | "ssh+git", rest)) => (true, rest.split_once('/')?),
        Some(_) => return None,
        None => (true, url.split_once(':').filter(|(before, _)| !before.contains('/'))?),
    };
    let host = authority.rsplit('@').next()?.split(':').next()?;
    let path = path.trim_start_matches('/');
    let repository = Repository::parse(path.trim_end_matches('/'))?;
    let is_github = HOSTS.iter().any(|known| known.eq_ignore_ascii_case(host));
    is_github.then(|| (repository, url.strip_suffix(path).filter(|_| is_ssh)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_url_names_its_repository() {
        for (url, prefix) in [
            ("https://github.com/acme/app", None),
            ("https://ada@GitHub.com:443/acme/app.git/", None),
            ("git@github.com:acme/app.git", Some("git@github.com:")),
            ("github.com:/acme/app", Some("github.com:/")),
            ("ssh://git@ssh.github.com:443/acme/app.git", Some("ssh://git@ssh.github.com:443/")),
        ] {
            assert_eq!(on_github(url), Some((Repository::parse("acme/app").unwrap(), prefix)), "{url}");
        }
        for other in [
            "https://github.com.bad.example/acme/app",
            "https://github.com@bad.example/acme/app",
            "https://github.com/acme/*",
            "https://github.com/acme/app/tree",
            "../x@github.com:acme/app",
            "file://github.com/acme/app",
        ] {
            assert_eq!(on_github(other), None, "{other}");
        }
    }

    #[test]
    fn home_is_where_a_push_goes() {
        let section =
            |header: &str, name: &str| format!("[{header}]\n\turl = https://github.com/{name}/app\n");
        let (origin, upstream) =
            (section("remote \"origin\"", "ada"), section("Remote \"upstream\"", "acme"));
        for (config, homes) in [
            (format!("{upstream}{origin}"), &["ada"][..]),
            (format!("{upstream}{}", section("submodule \"origin\"", "lib")), &["acme"]),
            (format!("{upstream}{}", section("remote \"other\"", "bob")), &[]),
            (format!("{upstream}{origin}[remote]\npushDefault = upstream # ours\n"), &["acme"]),
            (format!("{origin}pushurl = \"git@github.com:bob/app\"\n"), &["bob"]),
            (format!("{origin}pushurl = disabled\n# pushurl = git@github.com:bob/app\n"), &[]),
        ] {
            let remotes = remotes(&config);
            let found =
                remotes.iter().filter(|remote| remote.is_home).map(|remote| remote.repository.owner());
            assert_eq!(found.collect::<Vec<_>>(), homes, "{config}");
        }
    }

    #[test]
    fn fuzz_a_remote_is_a_repository_that_the_file_names() {
        let example = "[remote \"origin\"]\n\turl = https://github.com/ada/app.git # a\n\
            pushurl = \"git@github.com:bob/app\"\n[remote]\npushDefault = origin\n";
        exeat_fuzz::fuzz_text(1000, [example], |config| {
            let found = remotes(config);
            assert!(
                found
                    .iter()
                    .all(|remote| config.to_lowercase().contains(&remote.repository.owner().to_lowercase()))
            );
            !found.is_empty()
        });
    }
}
