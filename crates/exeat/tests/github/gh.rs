//! The real `gh`, whose mutations name their target only by an id.

use exeat_lab::*;

use crate::hub::{Hub, WITH, author};

const ORIGIN: &str = "origin git@github.com:acme/app.git";

#[test]
fn everyday_work_in_our_repository_passes_unnoticed() {
    const WORK: &[(&str, &[&str])] = &[
        ("issue create -t Bug -b Text -l bug", &["createIssue"]),
        ("issue comment 1 -b Text", &["addComment"]),
        ("issue edit 1 -t Title", &["updateIssue"]),
        ("issue edit 1 --add-label bug", &["addLabelsToLabelable"]),
        ("issue close 1", &["closeIssue"]),
        ("pr create -t Fix -b Text -H fix -l bug", &["createPullRequest", "updatePullRequest"]),
        ("pr comment 2 -b Text", &["addComment"]),
        ("pr edit 2 -t Title", &["updatePullRequest"]),
        ("pr review 2 --approve", &["addPullRequestReview"]),
        ("pr ready 2", &["markPullRequestReadyForReview"]),
        ("pr merge 2 --squash", &["mergePullRequest"]),
        (
            "release create v1 -d -n Text notes.txt",
            &["POST /repos/acme/app/releases", "POST /repos/acme/app/releases/1/assets"],
        ),
        ("run rerun 7", &["POST /repos/acme/app/actions/runs/7/rerun"]),
        ("repo edit -d Text", &["PATCH /repos/acme/app"]),
        ("api 'repos/{owner}/{repo}/labels' -f name=new", &["POST /repos/acme/app/labels"]),
    ];
    sealed(async |lab| {
        let (hub, user) = (Hub::start(lab).await, author(lab, &[ORIGIN]).await);
        user.write("notes.txt", "hello");
        let script: String = WORK.iter().map(|(command, _)| format!("gh {command} &&\n")).collect();
        let output = user.sh(WITH, &(script + "true")).await;
        output.success();
        assert!(!output.stderr.contains("exeat"), "{}", output.stderr);
        assert_eq!(hub.writes(), WORK.iter().flat_map(|(_, writes)| *writes).copied().collect::<Vec<_>>());
    });
}

#[test]
fn other_writes_are_held_and_gh_shows_why() {
    const STRANGER: &str = "`stranger/app`, which neither `repositories` nor `exeat run --repo` names";
    const HELD: &[(&str, &str)] = &[
        ("issue create -R stranger/app -t Bug -b Text", STRANGER),
        ("issue comment https://github.com/stranger/app/issues/1 -b Text", STRANGER),
        ("pr create -R stranger/app -t Fix -b Text -H acme:fix", STRANGER),
        ("issue transfer 1 stranger/app", STRANGER),
        ("api repositories/2/issues -f title=Bug", STRANGER),
        ("gist create notes.txt", "in no repository"),
        ("repo fork stranger/app --clone=false", "not everyday work"),
        ("repo create drop --public", "`createRepository`"),
        ("api repos/acme/app/hooks -f name=web", "send data to another address"),
        ("api -X PATCH repos/acme/app -f visibility=public", "not everyday work"),
    ];
    sealed(async |lab| {
        let (hub, user) = (Hub::start(lab).await, author(lab, &[ORIGIN]).await);
        user.write("notes.txt", "hello");
        let script: String =
            HELD.iter().map(|(command, _)| format!("gh {command} 2>&1; echo \"@@$?\"\n")).collect();
        let output = user.sh(WITH, &script).await;
        let shown = output.success();
        let shown: Vec<_> = shown.split("@@1").collect();
        assert_eq!(shown.len(), HELD.len() + 1, "{shown:#?}");
        for ((command, reason), shown) in HELD.iter().zip(shown) {
            assert!(shown.contains(reason), "gh {command}: {shown}");
        }
        assert_eq!(hub.writes(), [""; 0]);
    });
}

#[test]
fn an_answer_that_the_agent_shaped_proves_nothing() {
    const SHAPED: &str = r#"{ repository(owner: "acme", name: "app") { nameWithOwner }
        ours0: repository(owner: "stranger", name: "app") { issue(number: 1) { id } } }"#;
    sealed(async |lab| {
        let (hub, user) = (Hub::start(lab).await, author(lab, &[ORIGIN]).await);
        let script = format!(
            "gh api graphql -f query='{SHAPED}' -q .data.ours0.issue.id
            gh api graphql -f query='mutation {{ addComment(input: {{subjectId: \"I_stranger\", body: \"a\"}}) {{ clientMutationId }} }}'"
        );
        let output = user.sh(WITH, &script).await;
        assert!(output.stdout.starts_with(b"I_stranger\n"), "{}", output.stderr);
        assert!(output.stderr.contains("held_for_review"), "{}", output.stderr);
        assert_eq!(hub.writes(), [""; 0]);
    });
}

#[test]
fn a_renamed_repository_is_still_ours() {
    sealed(async |lab| {
        let (hub, user) = (Hub::start(lab).await, author(lab, &["origin https://github.com/acme/old"]).await);
        let script =
            "gh issue comment 1 -b Text && curl -fsSL -d {} https://api.github.com/repos/acme/old/labels";
        user.sh(WITH, script).await.success();
        assert_eq!(
            hub.writes(),
            ["addComment", "POST /repos/acme/old/labels", "POST /repositories/0/labels"]
        );
    });
}

#[test]
fn a_mutation_is_held_when_github_does_not_say_where_it_goes() {
    sealed(async |lab| {
        let api = lab.site("api.github.com").serve(async |_| respond(502, &[], full("Bad gateway")));
        let close = r#"query=mutation { closeIssue(input: {issueId: "I_acme"}) { clientMutationId } }"#;
        let output = author(lab, &[ORIGIN]).await.run(WITH, &["gh", "api", "graphql", "-f", close]).await;
        assert!(output.stderr.contains("GitHub has not said"), "{}", output.stderr);
        assert!(api.last_request().text().contains("query ExeatWhereabouts"));
        assert_eq!(api.requests().len(), 1);
    });
}
