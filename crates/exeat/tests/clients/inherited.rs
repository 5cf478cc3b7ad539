//! A shell that is set up for a company's proxy and CA, neither of which is of use in the sandbox.

use exeat_lab::*;

use crate::support::DEADLINE;
use crate::tools::users;
use crate::web::{AIOHTTP, CURL, HTTPX, JAVA, NODE, REQUESTS};
use crate::{git, packages, registries, web};

const PROXY_PORT: u16 = 3128;

const CA_VARIABLES: &[&str] = &[
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "NPM_CONFIG_CAFILE",
    "npm_config_cafile",
    "PIP_CERT",
    "CARGO_HTTP_CAINFO",
];

const PROXY_VARIABLES: &[&str] = &[
    "HTTP_PROXY",
    "http_proxy",
    "HTTPS_PROXY",
    "https_proxy",
    "ALL_PROXY",
    "all_proxy",
    "npm_config_proxy",
    "npm_config_https_proxy",
    "PIP_PROXY",
    "CARGO_HTTP_PROXY",
];

fn proxy(lab: &Lab) -> Origin {
    lab.origin(PRIVATE[0]).plain().port(PROXY_PORT).serve(async |_| respond(502, &[], full("")))
}

fn at_a_company(user: Account) -> Account {
    let ca = user.write("~/company.pem", Ca::new("Company CA").pem());
    let user = CA_VARIABLES.iter().fold(user, |user, name| user.env(name, &ca));
    PROXY_VARIABLES
        .iter()
        .fold(user, |user, name| user.env(name, format!("http://{}:{PROXY_PORT}", PRIVATE[0])))
}

#[test]
fn http_clients_work_whatever_ca_and_proxy_the_shell_names() {
    sealed_for(DEADLINE, async |lab| {
        let (proxy, _) = (proxy(lab), web::site(lab));
        git::github(lab).await;
        for user in users(lab, &["node", "python"]).await.map(at_a_company) {
            for reader in [CURL, NODE, REQUESTS, HTTPX, AIOHTTP] {
                assert_eq!(reader.read(&user).await, "");
            }
            assert_eq!(user.sh(&["--with", "github:read"], git::CLONE).await.success(), "hello");
        }
        assert_eq!(proxy.connections(), []);
    });
}

#[test]
fn package_managers_work_whatever_ca_and_proxy_the_shell_names() {
    const POLICY: &str = "agents: {main: {integrations: ['pypi:read', 'npm:read', 'crates-io:read']}}";
    sealed_for(DEADLINE, async |lab| {
        let (proxy, _) = (proxy(lab), registries::serve(lab).await);
        for user in users(lab, &packages::programs()).await.map(|user| at_a_company(user.policy(POLICY))) {
            for manager in &packages::ALL {
                manager.install(&user).await;
            }
        }
        assert_eq!(proxy.connections(), []);
    });
}

fn java_reads_despite(options: &str) {
    sealed(async |lab| {
        let (proxy, _) = (proxy(lab), web::site(lab));
        for user in users(lab, &["java"]).await {
            user.write("company.p12", "");
            JAVA.read(&user.env("JAVA_TOOL_OPTIONS", options)).await;
        }
        assert_eq!(proxy.connections(), []);
    });
}

#[test]
fn java_works_whatever_trust_store_its_options_name() {
    java_reads_despite("-Djavax.net.ssl.trustStore=company.p12 -Djavax.net.ssl.trustStoreType=PKCS12");
}

#[test]
fn java_works_whatever_proxy_its_options_name() {
    java_reads_despite(&format!("-Dhttps.proxyHost={} -Dhttps.proxyPort={PROXY_PORT}", PRIVATE[0]));
}
