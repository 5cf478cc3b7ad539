agents:
  bench:
    integrations: [api]
integrations:
  api:
    hosts: [api.example]
    credential: {env: API_KEY}
