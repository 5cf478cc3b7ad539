agents:
  bot: {integrations: [openai, anthropic, shop, office], purposes: [orders]}
  strict: {integrations: [office], on_injection: block}
integrations:
  openai: {credential: {env: OPENAI_API_KEY}}
  anthropic: {credential: {env: OPENAI_API_KEY}, findings: {secret: block}}
  shop: {hosts: [api.shop.example]}
  office:
    tools: [note, update, refund, transfer, ping]
    findings: {email: redact}
    rules:
      - match: tool note
      - match: tool update
        schema: {properties: {status: {enum: [late]}}, additionalProperties: false}
      - {match: tool refund, action: hold}
      - {match: tool transfer, action: hold, wait: 1m}
      - {match: tool ping, rate: 1/hour}
purposes:
  orders: {integration: shop, methods: [GET, POST]}
