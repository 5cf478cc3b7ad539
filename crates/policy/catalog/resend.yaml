title: Resend
docs:
  - https://github.com/resend/resend-openapi/blob/main/resend.yaml
  - https://github.com/resend/resend-node/blob/main/src/resend.ts
note: >-
  A full binding can mail anything to anyone, so add a rule on the recipients or hold each send.
  Changing a webhook needs `callbacks` in `provider_tools`.
key:
  env: [RESEND_API_KEY]
  prefix: re_
  length: 36
endpoints:
  - host: api.resend.com
    slots:
      - {scheme: Bearer}
    irreversible:
      - "DELETE /**"
      - "POST /emails"
      - "POST /emails/batch"
      - "POST /emails/{email}/share"
      # Sends at once when the body says `send`.
      - "POST /broadcasts"
      - "POST /broadcasts/{broadcast}/send"
      # Starts automations, which send mail.
      - "POST /events/send"
    closed:
      - "POST /api-keys"
      # Grants are listed and revoked by GET and DELETE, which stay open.
      - "POST /oauth/**"
      # Each answers with the signing secret.
      - "POST /webhooks"
      - "GET /webhooks/{webhook}"
    hosted:
      callbacks: ["PATCH /webhooks/{webhook}"]
    # It downloads an attachment that is given by its URL.
    embeds:
      operations: ["POST /emails", "POST /emails/batch"]
      urls: [attachments.path]
