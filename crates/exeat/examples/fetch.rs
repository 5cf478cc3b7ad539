//! `fetch POLICY STATE URL` prints a page as a model would be given it, or what the model would be told instead.

use std::error::Error;

use exeat::{Gate, Policy};

fn main() -> Result<(), Box<dyn Error>> {
    exeat::run_if_worker();
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [policy, state, url] = arguments.as_slice() else {
        return Err("usage: fetch POLICY STATE URL".into());
    };

    let gate = Gate::open(Policy::load(policy)?, state)?;
    tokio::runtime::Runtime::new()?.block_on(async {
        let session = gate.session().workflow("reading").open().await?;
        match session.fetch(url).await {
            Ok(page) => println!("{}", page.for_model()),
            Err(denial) => println!("{denial}"),
        }
        Ok(session.end().await?)
    })
}
