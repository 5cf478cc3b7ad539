//! What the gate holds back at the end of a chunk tells the agent nothing, and stalls nothing.

use exeat_lab::*;
use http_body_util::BodyExt;
use tokio::sync::mpsc;

use crate::support::*;

/// Hands over the feed of each answer.
fn serve_feeds(lab: &Lab, headers: &'static [(&str, &str)]) -> mpsc::UnboundedReceiver<Feed> {
    let (sender, feeds) = mpsc::unbounded_channel();
    lab.site("api.shop.example").serve(move |_| {
        let (feed, body) = channel();
        sender.send(feed).unwrap();
        async move { respond(200, headers, body) }
    });
    feeds
}

async fn next(
    body: &mut (impl http_body::Body<Data = bytes::Bytes, Error: std::fmt::Debug> + Unpin),
) -> String {
    let frame = soon("a chunk", body.frame()).await.unwrap().unwrap();
    String::from_utf8(frame.into_data().unwrap().into()).unwrap()
}

#[test]
fn a_right_guess_at_the_key_is_cut_like_a_wrong_one_and_both_arrive_during_a_pause() {
    sealed(async |lab| {
        let mut feeds = serve_feeds(lab, &[]);
        let (_gate, client) = start(lab, SHOP).await;
        let mut tunnel = client.h2("api.shop.example").await;
        for guess in [key("shop").split_at(7).0, "wrong_1"] {
            let mut body = tunnel.get("/").stream().await.unwrap();
            let feed = feeds.recv().await.unwrap();
            feed.send(format!("guess {guess}")).await;
            assert_eq!([next(&mut body).await, next(&mut body).await], ["guess ", guess]);
        }
    });
}

#[test]
fn the_rest_of_an_echo_is_hidden_after_a_pause_inside_it() {
    sealed(async |lab| {
        let mut feeds = serve_feeds(lab, &[]);
        let (_gate, client) = start(lab, SHOP).await;
        let mut body = client.h2("api.shop.example").await.get("/").stream().await.unwrap();
        let (feed, key) = (feeds.recv().await.unwrap(), key("shop"));
        let (start, rest) = key.split_at(5);
        feed.send(start.to_owned()).await;
        assert_eq!(next(&mut body).await, start);
        feed.send(format!("{rest}\n")).await;
        assert_eq!(next(&mut body).await, "0".repeat(rest.len()) + "\n");
    });
}

#[test]
fn an_empty_body_that_claims_to_be_compressed_arrives() {
    sealed(async |lab| {
        let mut feeds = serve_feeds(lab, &[("content-encoding", "gzip")]);
        let (_gate, client) = start(lab, SHOP).await;
        let response = client.h1("api.shop.example").await.get("/").stream().await.unwrap();
        drop(feeds.recv().await);
        assert_eq!(Reply::read(response).await.unwrap().success(), "");
    });
}
