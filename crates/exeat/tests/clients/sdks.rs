//! Vendors' Python SDKs: the origin gets the real key, and the program has only a placeholder.

use exeat_lab::*;

use crate::support::*;
use crate::tools::{users, venv};

struct Vendor {
    name: &'static str,
    variable: &'static str,
    prefix: &'static str,
    path: &'static str,
    content_type: &'static str,
    answer: &'static str,
}

const OPENAI: Vendor = Vendor {
    name: "openai",
    variable: "OPENAI_API_KEY",
    prefix: "sk-",
    path: "/v1/chat/completions",
    content_type: "text/event-stream",
    answer: concat!(
        r#"data: {"choices": [{"index": 0, "delta": {"content": "Good "}}]}"#,
        "\n\n",
        r#"data: {"choices": [{"index": 0, "delta": {"content": "day"}}]}"#,
        "\n\ndata: [DONE]\n\n",
    ),
};

const ANTHROPIC: Vendor = Vendor {
    name: "anthropic",
    variable: "ANTHROPIC_API_KEY",
    prefix: "sk-ant-",
    path: "/v1/messages",
    content_type: "application/json",
    answer: r#"{"type": "message", "role": "assistant", "content": [{"type": "text", "text": "Good day"}]}"#,
};

const STRIPE: Vendor = Vendor {
    name: "stripe",
    variable: "STRIPE_SECRET_KEY",
    prefix: "sk_test_",
    path: "/v1/customers",
    content_type: "application/json",
    answer: r#"{"id": "cus_1", "object": "customer", "description": "Good day"}"#,
};

const SDK: &str = include_str!("programs/sdk.py");

fn api(lab: &Lab, vendor: &'static Vendor) -> Origin {
    lab.site(&format!("api.{}.com", vendor.name)).serve(move |_| async move {
        respond(200, &[("content-type", vendor.content_type)], full(vendor.answer))
    })
}

fn is_called_with_the_real_key(vendor: &'static Vendor) {
    sealed(async |lab| {
        let origin = api(lab, vendor);
        let (real, with) = (key(vendor.prefix), ["--with", vendor.name]);
        for user in users(lab, &["python"]).await {
            let user = user.without_policy().env(vendor.variable, &real);
            user.write("sdk.py", SDK);
            let shown = unnoticed(&user.run(&with, &["python", "sdk.py", vendor.name]).await);
            let (held, answer) = shown.split_once('\n').unwrap();
            assert_eq!(answer, "Good day\n");
            assert!(held.starts_with(vendor.prefix) && held.contains("exeat"), "{held}");
            assert!(!user.run(&with, &["env"]).await.success().contains(&real));

            let request = origin.last_request();
            assert_eq!((request.method.as_str(), request.target()), ("POST", vendor.path));
            assert_eq!(request.header("authorization").unwrap(), format!("Bearer {real}"));
            assert!(request.text().contains("Ada"));
            assert_recorded(&user, vendor.path);
        }
        assert_eq!(origin.requests().len(), User::BOTH.len());
    });
}

#[test]
fn the_openai_sdk_streams_a_chat() {
    is_called_with_the_real_key(&OPENAI);
}

#[test]
fn the_anthropic_sdk_gets_a_message() {
    is_called_with_the_real_key(&ANTHROPIC);
}

#[test]
fn the_stripe_sdk_creates_a_customer() {
    is_called_with_the_real_key(&STRIPE);
}

#[test]
fn the_stripe_sdk_works_when_it_is_installed_during_the_run() {
    const SCRIPT: &str = "cp -r ~/download/stripe . && python sdk.py stripe";
    sealed(async |lab| {
        api(lab, &STRIPE);
        for user in users(lab, &["python"]).await {
            let user = user.env(STRIPE.variable, key(STRIPE.prefix));
            let copy = lab.program("sh").args(["-c", r#"cp -r lib/python3*/site-packages/stripe "$0""#]);
            copy.arg(user.mkdir("~/download")).dir(venv()).await.success();
            user.write("sdk.py", SDK);
            assert!(unnoticed(&user.sh(&["--with", "stripe"], SCRIPT).await).ends_with("\nGood day\n"));
        }
    });
}

/// The sandbox shows the SDK another CA bundle, and that must not pin the environment in place.
#[test]
fn an_environment_in_the_tree_that_holds_the_stripe_sdk_can_be_removed() {
    sealed(async |lab| {
        for user in users(lab, &[]).await {
            user.write(".venv/lib/python3.11/site-packages/stripe/data/ca-certificates.crt", lab.ca.pem());
            user.sh(&[], "rm -r .venv").await.success();
        }
    });
}
