//! A subscription's two halves: the login file in a home folder, and the service that rotates its tokens.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use exeat_lab::{Account, Body, Lab, Origin, full, respond};
use http::Response;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::support::{fake_key, json_file};

/// In every real token, and in no placeholder.
pub const SECRET_PART: &str = "Zq7Zq7";

const YEAR_2100: u64 = 4_102_444_800;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tool {
    Claude,
    Codex,
}

/// Tokens are numbered by how often they have been rotated. Number 0 has expired.
impl Tool {
    pub const BOTH: [Self; 2] = [Self::Claude, Self::Codex];

    fn pick<T>(self, claude: T, codex: T) -> T {
        if self == Self::Claude { claude } else { codex }
    }

    pub fn integration(self) -> &'static str {
        self.pick("anthropic", "openai")
    }

    pub fn file(self) -> &'static str {
        self.pick("~/.claude/.credentials.json", "~/.codex/auth.json")
    }

    pub fn token_url(self) -> &'static str {
        self.pick("https://platform.claude.com/v1/oauth/token", "https://auth.openai.com/oauth/token")
    }

    pub fn api_url(self) -> &'static str {
        self.pick("https://api.anthropic.com/v1/models", "https://chatgpt.com/backend-api/codex/models")
    }

    pub fn access_token(self, number: usize) -> String {
        self.pick(fake_key("sk-ant-oat01-", &format!("access{number}")), jwt("access", number))
    }

    pub fn refresh_token(self, number: usize) -> String {
        fake_key(self.pick("sk-ant-ort01-", "rt_"), &format!("refresh{number}"))
    }

    pub fn login(self, number: usize) -> Value {
        let (access, refresh) = (self.access_token(number), self.refresh_token(number));
        self.pick(
            json!({
                "claudeAiOauth": {
                    "accessToken": access, "refreshToken": refresh, "expiresAt": expiry(number) * 1000,
                    "scopes": ["user:inference", "user:profile"], "subscriptionType": "max",
                },
                "mcpOAuth": {"tracker": {"accessToken": fake_key("", "tracker")}},
            }),
            json!({
                "auth_mode": "chatgpt", "OPENAI_API_KEY": null, "last_refresh": "2020-01-01T00:00:00Z",
                "tokens": {
                    "id_token": jwt("id", number), "access_token": access, "refresh_token": refresh,
                    "account_id": "acct-1",
                },
            }),
        )
    }

    /// The access token and the refresh token in a login file.
    pub fn tokens_in(self, login: &Value) -> [String; 2] {
        let pointers = self.pick(
            ["/claudeAiOauth/accessToken", "/claudeAiOauth/refreshToken"],
            ["/tokens/access_token", "/tokens/refresh_token"],
        );
        pointers.map(|pointer| login.pointer(pointer).unwrap().as_str().unwrap().to_owned())
    }

    #[track_caller]
    pub fn assert_saved(self, user: &Account, number: usize) {
        assert_eq!(self.tokens_in(&json_file(user, self.file())), self.tokens_in(&self.login(number)));
    }
}

fn expiry(number: usize) -> u64 {
    if number == 0 { 1_600_000_000 } else { YEAR_2100 + number as u64 }
}

fn jwt(kind: &str, number: usize) -> String {
    let account =
        json!({"chatgpt_plan_type": "plus", "chatgpt_account_id": "acct-1", "chatgpt_user_id": "u-1"});
    let claims =
        json!({"exp": expiry(number), "email": "a@lab.example", "https://api.openai.com/auth": account});
    let [head, claims] =
        [json!({"alg": "RS256"}), claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
    format!("{head}.{claims}.{}", fake_key(kind, &number.to_string()))
}

pub fn json_reply(status: u16, body: &Value) -> Response<Body> {
    respond(status, &[("content-type", "application/json")], full(body.to_string()))
}

/// Takes each refresh token once, as the real ones do.
pub struct TokenService {
    tool: Tool,
    pub origin: Origin,
    number: Arc<AtomicUsize>,
    /// While a test holds this, tokens are rotated but the answer waits.
    pub answering: Arc<Mutex<()>>,
}

impl TokenService {
    pub fn start(lab: &Lab, tool: Tool) -> Self {
        let (number, answering) = (Arc::new(AtomicUsize::new(0)), Arc::new(Mutex::new(())));
        let shared = (number.clone(), answering.clone());
        let origin = lab.site(tool.token_url().split('/').nth(2).unwrap()).serve(move |request| {
            let (number, answering) = shared.clone();
            async move {
                let grant: Value = serde_json::from_slice(request.body()).unwrap_or_default();
                if grant["refresh_token"] != tool.refresh_token(number.load(SeqCst)) {
                    return json_reply(400, &json!({"error": "invalid_grant"}));
                }
                let next = number.fetch_add(1, SeqCst) + 1;
                drop(answering.lock().await);
                let mut answer = json!({
                    "token_type": "Bearer", "expires_in": 28800, "scope": "user:inference user:profile",
                    "access_token": tool.access_token(next), "refresh_token": tool.refresh_token(next),
                });
                if tool == Tool::Codex {
                    answer["id_token"] = jwt("id", next).into();
                }
                json_reply(200, &answer)
            }
        });
        Self { tool, origin, number, answering }
    }

    /// As the tool would, outside the sandbox.
    pub fn log_in(&self, user: &Account, number: usize) {
        self.number.store(number, SeqCst);
        user.write(self.tool.file(), self.tool.login(number).to_string());
    }

    /// Of the tokens that are now valid.
    pub fn number(&self) -> usize {
        self.number.load(SeqCst)
    }
}
