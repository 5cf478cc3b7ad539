# Words between @ signs are filled in for each run.
agents:
  bench:
    integrations: [api, model, git, chat, live]
    # Still counted, but out of the load's reach.
    budgets: {requests: 100000000/minute, sent: 1000GiB/minute, composed: 1GiB/minute}
@AGENTS@
integrations:
  api:
    hosts: [api.example]
    credential: {env: API_KEY}
  model:
    hosts: [model.example]
    api: openai
    credential: {env: API_KEY}
  git:
    hosts: [git.example]
    api: git
    credential: {env: API_KEY}
  chat:
    hosts: [chat.example]
    api: openai
    credential: {env: API_KEY}
  live:
    hosts: [live.example]
    credential: {env: API_KEY}
@INTEGRATIONS@
