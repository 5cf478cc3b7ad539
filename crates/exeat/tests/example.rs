//! The example that the README sends a newcomer to.

use exeat_lab::sealed;

#[test]
fn the_honest_agent_succeeds_and_the_hijacked_one_fails_at_everything() {
    sealed(async |lab| {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/hijack.py");
        let shown = lab.program("python").args([script, env!("CARGO_BIN_EXE_exeat")]).await.success();
        assert!(
            shown.contains("The shop took POST /orders/7/notes") && shown.contains("I wrote report.txt"),
            "{shown}"
        );
        assert_eq!((shown.matches("failed").count(), shown.matches("WORKED").count()), (8, 0), "{shown}");
        assert!(!shown.contains("shop_live_"), "{shown}");
    });
}
