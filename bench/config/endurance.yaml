agents:
  bench:
    integrations: [api, ruled, model, old, light]
    # Still counted, but out of the load's reach.
    budgets:
      requests: 100000000/minute
      sent: 1000GiB/minute
      composed: 1000GiB/minute
      composed_per_site: 1000GiB/minute
integrations:
  api:
    hosts: [api.example]
    credential: {env: API_KEY}
  ruled:
    hosts: [ruled.example]
    rules: [{match: POST /**, require: args.amount < 5000}]
  model:
    hosts: [model.example]
    api: openai
    credential: {env: API_KEY}
  old:
    hosts: [old.example]
  light:
    hosts: [light.example]
