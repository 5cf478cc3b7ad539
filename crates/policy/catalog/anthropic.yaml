title: Anthropic
docs:
  - https://github.com/anthropics/anthropic-sdk-python/blob/main/api.md
  - https://github.com/anthropics/anthropic-sdk-python/blob/main/src/anthropic/_client.py
note: >-
  Running a model is a write, so bind this in full. Web fetch, remote MCP servers, URLs of images
  and documents, managed agents and webhooks act from Anthropic's side, so they are denied unless
  `provider_tools` grants them. Web search passes under `reads: public`.
api: anthropic
key:
  env: [ANTHROPIC_API_KEY, CLAUDE_CODE_OAUTH_TOKEN]
  prefix: sk-ant-api03-
  length: 108
logins:
  # Claude Code's subscription.
  - file: .claude/.credentials.json
    members: [claudeAiOauth]
    access_token: /claudeAiOauth/accessToken
    refresh_token: /claudeAiOauth/refreshToken
    expires_at_millis: /claudeAiOauth/expiresAt
endpoints:
  - host: api.anthropic.com
    paths: ["/v1/**"]
    slots:
      - {header: x-api-key}
      - {scheme: Bearer}
    reads:
      - "POST /v1/messages/count_tokens"
    irreversible:
      - "DELETE /v1/**"
      - "POST /v1/memory_stores/{store}/memory_versions/{version}/redact"
      - "POST /v1/organizations/invites"
    closed:
      - "* /v1/oauth/**"
      - "POST /v1/tunnels/{tunnel}/reveal_token"
      - "POST /v1/tunnels/{tunnel}/rotate_token"
      # Lets whoever holds an outside identity log in, after the session too.
      - "POST /v1/organizations/federation_rules/**"
    hosted:
      agents:
        - "POST /v1/agents/**"
        - "POST /v1/deployments/**"
        - "POST /v1/environments/**"
        # Takes a piece of work, and answers with its credential.
        - "GET /v1/environments/{environment}/work/poll"
        - "POST /v1/sessions/**"
        - "POST /v1/vaults/**"
        - "POST /v1/organizations/claude_tag/**"
        - "POST /v1/organizations/claude_code/managed_settings/**"
      mcp:
        - "POST /v1/tunnels/**"
        - "POST /v1/organizations/connector_requests/{request}/approve"
      downloads:
        - "POST /v1/organizations/plugin_marketplaces/**"
      callbacks:
        - "POST /v1/organizations/webhooks/**"
        - "POST /v1/organizations/telemetry_destinations/**"
        - "POST /v1/organizations/external_keys/**"
        - "POST /v1/organizations/external_storage/**"
        - "POST /v1/organizations/federation_issuers/**"
  # Claude Code checks its connection at these two when it first starts.
  - host: api.anthropic.com
    paths: ["/api/hello"]
    read_only: true
  - host: platform.claude.com
    paths: ["/v1/oauth/hello"]
    read_only: true
  - host: platform.claude.com
    paths: ["/v1/oauth/token"]
    refreshes_login: true
  # What Claude Code asks about its account, and its feature flags. Not its telemetry.
  - host: api.anthropic.com
    paths:
      - "/api/oauth/profile"
      - "/api/oauth/usage"
      - "/api/claude_cli/bootstrap"
      - "/api/claude_code/**"
      - "/api/claude_code_penguin_mode"
      - "/api/eval/*"
    read_only: true
    slots:
      - {header: x-api-key}
      - {scheme: Bearer}
    reads: ["POST /api/eval/*"]
