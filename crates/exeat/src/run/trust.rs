//! Making every client in the sandbox trust this run's CA, and find the gate by its DNS.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use exeat_sandbox::Mount;

use super::layout::{Layout, program_folders};
use super::view::Reach;
use super::way::{Way, real};
use crate::authority::Authority;
use crate::commands::run::Args;
use crate::server::capture::NAME_SERVER;

const CA: &str = "/run/exeat/ca.pem";
const BUNDLE: &str = "/run/exeat/bundle.pem";
const JAVA_STORE: &str = "/run/exeat/cacerts";

/// Each is overwritten, since one that was inherited would win over the system's bundle.
const BUNDLE_VARIABLES: &[&str] = &[
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "AWS_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
    "CARGO_HTTP_CAINFO",
    "npm_config_cafile",
    "NIX_SSL_CERT_FILE",
    "HTTPLIB2_CA_CERTS",
    "DENO_CERT",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE",
    "CONDA_SSL_VERIFY",
];

const SYSTEM_BUNDLES: &[&str] = &[
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

/// Below the folder that a program's `bin` is in.
const JAVA_STORES: &[&str] =
    &["lib/security/cacerts", "jre/lib/security/cacerts", "lib/jvm/*/lib/security/cacerts"];
const PYTHON_PACKAGES: &[&str] =
    &["lib/python3*/site-packages", "lib/python3*/dist-packages", "versions/*/lib/python3*/site-packages"];

/// Stripe's SDK reads no variable and no store but its own.
const STRIPE_BUNDLE: &str = "stripe/data/ca-certificates.crt";

/// Returns the variables to set.
pub fn provide(
    layout: &mut Layout<'_>,
    authority: &Authority,
    args: &Args,
) -> Result<Vec<(OsString, OsString)>> {
    let (folder, home) = (layout.folder, layout.home);
    let ca = authority.pem.as_bytes();
    // The system's roots stay, for plain TCP services that bring their own TLS.
    let system = env::var_os("SSL_CERT_FILE")
        .map(PathBuf::from)
        .into_iter()
        .chain(SYSTEM_BUNDLES.iter().map(PathBuf::from));
    let bundle = [ca, &system.into_iter().find_map(|path| fs::read(path).ok()).unwrap_or_default()].concat();
    let java_store = java_store(&authority.certificate()?);

    let folders = program_folders(args);
    let javas = folders
        .iter()
        .filter_map(|folder| Some(folder.join("java").canonicalize().ok()?.parent()?.to_owned()));
    let named = ["VIRTUAL_ENV", "JAVA_HOME"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let local = [folder.join(".venv"), folder.join("venv")].into_iter().chain(home.locate(".local"));
    let prefixes: BTreeSet<_> = folders
        .iter()
        .cloned()
        .chain(javas)
        .filter_map(|bin| Some(bin.parent()?.into()))
        .chain(named)
        .chain(local)
        .collect();
    let java_stores = find(&prefixes, JAVA_STORES);
    let python_path = env::var_os("PYTHONPATH").unwrap_or_default();
    let packages = find(&prefixes, PYTHON_PACKAGES)
        .into_iter()
        .chain(env::split_paths(&python_path).map(|path| folder.join(path)));

    let mut cover = |path: &Path, content: &[u8]| {
        let way = Way::to(path);
        // Through a link of the program's, a cover could land on something that must be protected.
        let is_diverted = layout.view.is_doubtful(&way) && way.end.file_name() != path.file_name();
        if way.end.is_file() && !is_diverted && layout.view.reach(&way.end) != Reach::None {
            layout.view.set(&way.end, Mount::File(content.into()));
        }
    };
    SYSTEM_BUNDLES.iter().for_each(|path| cover(path.as_ref(), &bundle));
    packages.for_each(|packages| cover(&packages.join(STRIPE_BUNDLE), ca));
    java_stores.iter().for_each(|path| cover(path, &java_store));
    for (path, content) in [(CA, ca.into()), (BUNDLE, bundle), (JAVA_STORE, java_store)] {
        layout.view.set(&real(path.as_ref()), Mount::File(content));
    }
    provide_names(layout);

    let mut variables: Vec<(OsString, OsString)> =
        BUNDLE_VARIABLES.iter().map(|name| (name.into(), BUNDLE.into())).collect();
    variables.push(("NODE_EXTRA_CA_CERTS".into(), CA.into()));
    // Java announces this variable on standard error, so it is the last resort.
    let options = env::var("JAVA_TOOL_OPTIONS").unwrap_or_default();
    if java_stores.is_empty() || options.contains("trustStore") {
        let ours =
            format!("-Djavax.net.ssl.trustStore={JAVA_STORE} -Djavax.net.ssl.trustStorePassword=changeit");
        variables.push(("JAVA_TOOL_OPTIONS".into(), format!("{options} {ours}").trim().into()));
    }
    Ok(variables)
}

fn find(prefixes: &BTreeSet<PathBuf>, patterns: &[&str]) -> Vec<PathBuf> {
    let prefixes = prefixes.iter().filter_map(|prefix| prefix.to_str()).map(glob::Pattern::escape);
    let patterns =
        prefixes.flat_map(|prefix| patterns.iter().map(move |pattern| format!("{prefix}/{pattern}")));
    patterns.filter_map(|pattern| glob::glob(&pattern).ok()).flatten().flatten().collect()
}

fn provide_names(layout: &mut Layout<'_>) {
    let own_name = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let services = fs::read_to_string("/etc/nsswitch.conf").unwrap_or_default();
    let services =
        services.lines().filter(|line| !line.trim_start().starts_with("hosts")).chain(["hosts: files dns\n"]);
    let files = [
        ("/etc/resolv.conf", format!("nameserver {NAME_SERVER}\n")),
        ("/etc/hosts", format!("127.0.0.1 localhost {own_name}\n::1 localhost\n")),
        ("/etc/nsswitch.conf", services.collect::<Vec<_>>().join("\n")),
    ];
    // Where one is missing, the defaults do as well.
    for (path, content) in files.into_iter().filter(|(path, _)| Path::new(path).exists()) {
        let way = Way::to(path.as_ref());
        layout.view.restore_way(&way);
        layout.view.set(&way.end, Mount::File(content.into()));
    }
}

/// A JKS file with one trusted certificate, which every Java reads whatever type it expects.
fn java_store(certificate: &[u8]) -> Vec<u8> {
    let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    // The magic number, the version, the number of entries, and the first one's kind.
    let head = [0xfeed_feed_u32, 2, 1, 2].map(u32::to_be_bytes).concat();
    let (created, length) = ([0; 8], (certificate.len() as u32).to_be_bytes());
    let store = [&head, &text("exeat"), &created[..], &text("X.509"), &length, certificate].concat();
    let password: Vec<_> = "changeit".encode_utf16().flat_map(u16::to_be_bytes).collect();
    let seal = digest(&SHA1_FOR_LEGACY_USE_ONLY, &[&password, &b"Mighty Aphrodite"[..], &store].concat());
    [&store, seal.as_ref()].concat()
}
