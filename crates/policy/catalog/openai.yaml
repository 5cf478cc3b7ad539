title: OpenAI
docs:
  - https://github.com/openai/openai-python/blob/main/api.md
  - https://github.com/openai/openai-python/blob/main/src/openai/_client.py
  - https://github.com/openai/codex/tree/main/codex-rs/login/src
note: >-
  Running a model is a write, so bind this in full. Remote MCP servers, URLs of images and files,
  containers with a network, agents and webhooks act from OpenAI's side, so they are denied unless
  `provider_tools` grants them. Live web search passes under `reads: public`.
api: openai
# Codex asks for it on every turn.
provider_tools: [cached_search]
key:
  env: [OPENAI_API_KEY, CODEX_API_KEY]
  prefix: sk-
  length: 51
logins:
  # Codex's subscription, and then a key that it has saved.
  - file: .codex/auth.json
    preferred_by: codex
    members: [auth_mode, tokens, last_refresh]
    access_token: /tokens/access_token
    refresh_token: /tokens/refresh_token
    id_token: /tokens/id_token
    refreshed_at: /last_refresh
  - file: .codex/auth.json
    preferred_by: codex
    members: [auth_mode, OPENAI_API_KEY]
    access_token: /OPENAI_API_KEY
endpoints:
  - &api
    host: api.openai.com
    paths: ["/v1/**"]
    slots:
      - {scheme: Bearer}
    reads:
      - "POST /v1/responses/input_tokens"
      - "POST /v1/vector_stores/{store}/search"
    irreversible:
      - "DELETE /v1/**"
      - "POST /v1/organization/invites"
      - "POST /v1/organization/projects/{project}/archive"
    closed:
      - "POST /v1/organization/admin_api_keys"
      - "POST /v1/organization/projects/{project}/service_accounts"
      - "POST /v1/organization/projects/{project}/service_accounts/{account}/api_keys"
      # Each answers with a short-lived key.
      - "POST /v1/realtime/**/client_secrets"
      - "POST /v1/realtime/sessions"
      - "POST /v1/realtime/transcription_sessions"
      - "POST /v1/chatkit/sessions"
    hosted:
      # Codex's own search tool.
      web_search: ["POST /v1/alpha/search"]
      agents:
        - "POST /v1/agents/**"
        - "POST /v1/vaults/**"
      callbacks:
        - "POST /v1/webhook_endpoints/**"
        - "POST /v1/organization/webhook_endpoints/**"
        - "POST /v1/organization/external_keys/**"
        - "POST /v1/organization/external_storage/**"
        - "POST /v1/organization/workload_identity_providers/**"
        # Each mails or calls the addresses that it is given.
        - "POST /v1/organization/**/spend_alerts"
        - "POST /v1/organization/**/spend_alerts/{alert}"
        - "POST /v1/organization/**/alert_rules"
        - "POST /v1/organization/**/alert_rules/{rule}"
        # A WebRTC offer names the addresses to connect to, and a transfer names whom to call.
        - "POST /v1/realtime/**/calls"
        - "POST /v1/realtime/calls/{call}/refer"
        - "POST /v1/live/sessions"
        - "POST /v1/live/sessions/{session}/fork"
        - "POST /v1/live/sessions/{session}/refer"
  # Data residency.
  - {<<: *api, host: us.api.openai.com}
  - {<<: *api, host: eu.api.openai.com}
  - {<<: *api, host: ae.api.openai.com}
  - {<<: *api, host: au.api.openai.com}
  - {<<: *api, host: in.api.openai.com}
  - {<<: *api, host: jp.api.openai.com}
  # Codex under a subscription: its model, and what it asks about its account. Not the user's chats.
  - host: chatgpt.com
    paths: ["/backend-api/codex/responses/**", "/backend-api/codex/models"]
    slots:
      - {scheme: Bearer}
  - host: chatgpt.com
    paths:
      - "/backend-api/wham/accounts/check"
      - "/backend-api/wham/settings/user"
      - "/backend-api/wham/usage"
    read_only: true
    slots:
      - {scheme: Bearer}
  - host: auth.openai.com
    paths: ["/oauth/token"]
    refreshes_login: true
