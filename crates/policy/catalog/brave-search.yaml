title: Brave Search
docs:
  - https://github.com/brave/brave-search-cli/tree/main/src
  - https://github.com/brave/brave-search-mcp-server/blob/main/src/BraveAPI/index.ts
  - https://github.com/brave/brave-search-skills/blob/main/skills/answers/SKILL.md
note: >-
  Every call is a read. Results are strangers' text, and opening one needs the open web.
key:
  env: [BRAVE_SEARCH_API_KEY, BRAVE_API_KEY]
  prefix: BSA
  length: 31
endpoints:
  - host: api.search.brave.com
    paths: ["/res/v1/**"]
    read_only: true
    slots:
      - {header: x-subscription-token}
      # OpenAI clients, on /chat/completions.
      - {scheme: Bearer}
    reads:
      - "POST /res/v1/{kind}/search"
      - "POST /res/v1/llm/context"
      - "POST /res/v1/chat/completions"
