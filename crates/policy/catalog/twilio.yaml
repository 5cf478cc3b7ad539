title: Twilio
docs:
  - https://github.com/twilio/twilio-oai/tree/main/spec/json
  - https://github.com/twilio/twilio-python/blob/main/twilio/base/client_base.py
  - https://www.twilio.com/docs/whatsapp/api
note: >-
  Set `tenant` to the account's SID, the only one that a path may name. For an API key, add its SID:
  `credential: {env: TWILIO_API_SECRET, basic: SK…}`. A full binding can text any number at your
  cost, so add a rule on `To`; even `twilio:read` sees login codes and pays for lookups. `MediaUrl`
  needs `downloads` in `provider_tools`, and other URLs and TwiML, and so most calls, `callbacks`.
  Under `rules`, a link in a message that the session does not know is made inert, so list your own under `links`.
key:
  env: [TWILIO_AUTH_TOKEN]
  length: 32
# WhatsApp and phones preview the links in a message.
link_previews_under_rules: ["POST /**/Messages*", "POST /**/Messages/*"]
endpoints:
  # A last segment may end in `.json` or `.xml`.
  - &api
    host: api.twilio.com
    paths: ["/2010-04-01/Accounts/{tenant}/**"]
    slots: &slots
      - {basic: "{tenant}"}
    irreversible:
      - "DELETE /**"
      # With an id, it redacts the message.
      - "POST /{version}/Accounts/{account}/Messages*/**"
      - "POST /{version}/Accounts/{account}/SMS/Messages*"
      - "POST /{version}/Accounts/{account}/Calls*/**"
      - "POST /{version}/Accounts/{account}/Conferences/{conference}/Participants*"
      - "POST /{version}/Accounts/{account}/OutgoingCallerIds*"
      # Buys a number, or moves it to another account.
      - "POST /{version}/Accounts/{account}/IncomingPhoneNumbers*/**"
    closed:
      # The account is shown with its auth token, which an API key must not lead to.
      - "* /{version}/Accounts/{account}"
      - "* /{version}/Accounts/{account}/.*"
      - "POST /{version}/Accounts/{account}/Keys*"
      - "POST /{version}/Accounts/{account}/SigningKeys*"
      - "POST /{version}/Accounts/{account}/Tokens*"
      - "POST /{version}/Accounts/{account}/SIP/CredentialLists*/**"
    hosted:
      callbacks:
        - "POST /{version}/Accounts/{account}/Calls/{call}/Siprec*"
    arguments: &arguments
      hosted:
        downloads: [MediaUrl]
        callbacks: ["*Url", "*Callback", Twiml]
  - {<<: *api, host: api.dublin.ie1.twilio.com}
  - {<<: *api, host: api.sydney.au1.twilio.com}
  - host: verify.twilio.com
    paths: ["/v2/**"]
    slots: *slots
    irreversible:
      - "DELETE /**"
      - "POST /v2/Services/{service}/Verifications"
    closed:
      - "* /v2/Services/{service}/AccessTokens/**"
    arguments: *arguments
  - host: conversations.twilio.com
    paths: ["/v1/**"]
    slots: *slots
    irreversible:
      - "DELETE /**"
      - "POST /v1/**/Messages"
      - "POST /v1/**/Participants"
      - "POST /v1/**/ConversationWithParticipants"
    hosted:
      # Messages would be pushed through the account of whoever owns them.
      callbacks: ["POST /v1/Credentials/**"]
    arguments: *arguments
  - {host: lookups.twilio.com, read_only: true, slots: *slots, reads: ["POST /v2/batch/query"]}
  - {host: messaging.twilio.com, read_only: true, slots: *slots}
  - {host: content.twilio.com, read_only: true, slots: *slots}
# Pictures in messages.
redirects: ["*.twiliocdn.com", s3-external-1.amazonaws.com]
