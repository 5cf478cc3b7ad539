agents:
  support: {integrations: [openai, mail]}
integrations:
  mail:
    tools: [send_mail]
    rules:
      - name: colleagues-only
        match: tool send_mail
        schema:
          properties:
            to: {type: string, pattern: '^[a-z.]+@shop\.example$'}
            text: {type: string}
