title: OpenAI
docs:
  - https://github.com/openai/openai-python/blob/main/api.md
  - https://github.com/openai/openai-python/blob/main/src/openai/_client.py
note: >-
  Running a model is a write, so bind this in full. Hosted tools (web search, remote MCP servers)
  and image URLs are fetched from OpenAI's network, where the gate cannot see them.
key:
  env: [OPENAI_API_KEY]
  prefix: sk-
  length: 51
endpoints:
  - host: api.openai.com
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
