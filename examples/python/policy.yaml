# OPENAI_API_KEY=... exeat serve --policy examples/python/policy.yaml --agent support
agents:
  support: {integrations: [openai, mail]}
integrations:
  openai: {credential: {env: OPENAI_API_KEY}}
  mail:
    tools: [send_email]
    rules:
      - match: tool send_email
        require: args.to.endsWith("@shop.example")
