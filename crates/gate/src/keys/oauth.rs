//! OAuth 2 grants. An issuer may take a refresh token only once, or end one token when it gives the next, so
//! gates take turns, and leave what they got in the store for each other.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use exeat_policy::{Input, Issuer, OAuth};
use exeat_store::{Lock, Store};
use http::HeaderMap;
use http::header::AUTHORIZATION;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, sleep, timeout_at};

use super::issuers::{self, Answer};
use super::sources::Order;
use super::tokens::{Term, Token};
use super::{Key, encode_for_query, minted};
use crate::Config;
use crate::runtime::on_own_thread;

/// Well above the time that an issuer has to answer.
const LOCK_TTL: Duration = Duration::from_mins(2);
const WAIT_FOR_TURN: Duration = Duration::from_secs(35);
const POLL: Duration = Duration::from_millis(50);

const FORMAT_VERSION: u8 = 1;

/// The store's lock can run out while the store is down. These keep the process's own tasks in line.
#[derive(Default)]
pub(super) struct Turns(Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>);

#[derive(Default, Serialize, Deserialize)]
struct Saved {
    /// In place of the operator's.
    refresh_token: Option<String>,
    /// The order that it is for, and an access token.
    access: Option<(String, String, Term)>,
}

pub(super) struct Turn {
    name: String,
    cipher: RandomizedNonceKey,
    settings: OAuth,
    store: Arc<Store>,
    lock: Lock,
    _in_process: OwnedMutexGuard<()>,
    /// Holds a rotated refresh token that the store has not taken yet.
    unsaved: Option<Vec<u8>>,
}

async fn in_store<T: Send + 'static>(
    store: &Arc<Store>,
    work: impl FnOnce(&Store) -> Result<T, exeat_store::Error> + Send + 'static,
) -> Result<T, String> {
    let store = store.clone();
    on_own_thread(move || work(&store)).await.map_err(|error| format!("the store failed: {error}"))
}

impl Turn {
    /// `None` for an issuer that needs no turns.
    pub async fn take(turns: &Turns, store: Arc<Store>, order: &Order) -> Result<Option<Self>, String> {
        let Issuer::OAuth(settings) = &order.issuer else { return Ok(None) };
        // Nothing else goes in, or a new client secret or scope would lose the rotated token.
        let secret = order.input(Input::RefreshToken).unwrap_or(&order.id).as_bytes();
        let name = format!("oauth:{}", const_hex::encode(blake3::derive_key("exeat oauth name 1", secret)));
        let cipher = RandomizedNonceKey::new(&AES_256_GCM, &blake3::derive_key("exeat oauth key 1", secret));
        let cipher = cipher.map_err(|error| error.to_string())?;

        let line = {
            let mut all = turns.0.lock();
            all.retain(|_, line| line.strong_count() > 0);
            let line = all.get(&name).and_then(Weak::upgrade).unwrap_or_default();
            all.insert(name.clone(), Arc::downgrade(&line));
            line
        };
        let (deadline, late) = (Instant::now() + WAIT_FOR_TURN, "another refresh has not finished");
        let _in_process = timeout_at(deadline, line.lock_owned()).await.map_err(|_| late)?;
        while Instant::now() < deadline {
            let wanted = name.clone();
            if let Some(lock) = in_store(&store, move |store| store.try_lock(&wanted, LOCK_TTL)).await? {
                let settings = settings.clone();
                return Ok(Some(Self { name, cipher, settings, store, lock, _in_process, unsaved: None }));
            }
            sleep(POLL).await;
        }
        Err(late.into())
    }

    pub async fn fetch(
        &mut self,
        config: &Config,
        order: &Order,
        refused: Option<&Key>,
    ) -> Result<Token, String> {
        let mut saved = self.load().await?;
        minted::register(&self.name, &saved.refresh_token);
        let is_good = |(id, token, term): &&(String, String, Term)| {
            *id == order.id
                && SystemTime::now() < term.renew_at
                && refused.is_none_or(|key| key.expose() != token)
        };
        if let Some((_, token, term)) = saved.access.as_ref().filter(is_good) {
            return token_of(order, token, *term, &saved);
        }

        let refresh_token = order.input(Input::RefreshToken);
        let refresh_token = refresh_token.map(|first| saved.refresh_token.as_deref().unwrap_or(first));
        let answer = ask(config, &self.settings, order, refresh_token).await?;
        let rotated =
            answer.text("refresh_token").ok().filter(|new| refresh_token.is_some_and(|old| old != *new));
        let (access, term) = (answer.text("access_token"), Term::of(answer.lifetime(self.settings.ttl)));
        // Saved even if the rest of the answer is of no use.
        saved.refresh_token = rotated.map(Into::into).or(saved.refresh_token);
        saved.access = access.as_ref().ok().map(|&token| (order.id.clone(), token.into(), term));
        minted::register(&self.name, &saved.refresh_token);
        let sealed = self.seal(&saved).ok_or("the tokens cannot be encrypted")?;
        if !self.save(sealed.clone()).await && rotated.is_some() {
            self.unsaved = Some(sealed);
        }
        token_of(order, access?, term, &saved)
    }

    /// Keeps the turn for as long as the store refuses a rotated token.
    pub async fn finish(self) {
        while let Some(sealed) = &self.unsaved
            && !self.save(sealed.clone()).await
        {
            sleep(POLL).await;
        }
        // If this fails, the lock runs out.
        let lock = self.lock;
        let _ = in_store(&self.store, move |store| store.unlock(lock)).await;
    }

    async fn save(&self, sealed: Vec<u8>) -> bool {
        let name = self.name.clone();
        in_store(&self.store, move |store| store.put_secret(&name, &sealed)).await.is_ok()
    }

    async fn load(&self) -> Result<Saved, String> {
        let name = self.name.clone();
        let Some(sealed) = in_store(&self.store, move |store| store.secret(&name)).await? else {
            return Ok(Saved::default());
        };
        // An issuer may take the spent token for a stolen one, so there is no going back to the operator's.
        self.open(&sealed).ok_or_else(|| "the stored tokens cannot be read; configure a new secret".into())
    }

    fn seal(&self, saved: &Saved) -> Option<Vec<u8>> {
        let mut text = serde_json::to_vec(saved).ok()?;
        let nonce = self.cipher.seal_in_place_append_tag(Aad::empty(), &mut text).ok()?;
        let nonce: &[u8; NONCE_LEN] = nonce.as_ref();
        Some([&[FORMAT_VERSION][..], nonce, &text].concat())
    }

    fn open(&self, sealed: &[u8]) -> Option<Saved> {
        let (nonce, text) = sealed.strip_prefix(&[FORMAT_VERSION])?.split_first_chunk::<NONCE_LEN>()?;
        let mut text = text.to_vec();
        serde_json::from_slice(self.cipher.open_in_place(Nonce::from(nonce), Aad::empty(), &mut text).ok()?)
            .ok()
    }
}

fn token_of(order: &Order, access: &str, term: Term, saved: &Saved) -> Result<Token, String> {
    let secrets = order.inputs.values().chain(&saved.refresh_token).map(String::as_str);
    Ok(Token { key: Key::plain(access, &order.prefix, "the access token")?.behind(secrets).into(), term })
}

/// RFC 6749, sections 2.3.1, 4.4 and 6.
async fn ask(
    config: &Config,
    oauth: &OAuth,
    order: &Order,
    refresh_token: Option<&str>,
) -> Result<Answer, String> {
    let mut form = match refresh_token {
        Some(token) => vec![("grant_type", "refresh_token"), ("refresh_token", token)],
        None => vec![("grant_type", "client_credentials")],
    };
    form.extend(oauth.parameters.iter().map(|(name, value)| (name.as_str(), value.as_str())));
    let mut headers = HeaderMap::new();
    match order.input(Input::ClientSecret) {
        Some(secret) if !oauth.is_secret_in_body => {
            let pair = [oauth.client_id.as_str(), secret].map(encode_for_query).join(":");
            headers.insert(
                AUTHORIZATION,
                issuers::secret_header(format!("Basic {}", BASE64_STANDARD.encode(pair)))?,
            );
        }
        secret => {
            form.push(("client_id", &oauth.client_id));
            form.extend(secret.map(|secret| ("client_secret", secret)));
        }
    }
    Answer::of(&issuers::post_form(config, &oauth.url, headers, &form).await?)
}
