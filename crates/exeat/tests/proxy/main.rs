//! The proxy as its clients meet it: real programs, faithful relaying, limits and shutdown.

#![cfg(test)]

mod authority;
mod base_url;
mod bodies;
mod certificates;
mod curl;
mod denials;
mod drain;
mod frames;
mod framing;
mod git;
mod heads;
mod http2;
mod idle;
mod kept_connections;
mod large;
mod limits;
mod python;
mod streams;
mod support;
mod unread;
mod websocket;
