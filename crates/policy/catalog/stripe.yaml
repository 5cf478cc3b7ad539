title: Stripe
docs:
  - https://github.com/stripe/stripe-node/tree/master/src/resources
  - https://github.com/stripe/stripe-node/blob/master/src/stripe.core.ts
  - https://docs.stripe.com/cli/api_keys.md
note: >-
  Use a restricted key, since even an update can change what a customer is billed. The Python SDK
  trusts only its own CA bundle, so give it the base-URL route. Changing a webhook needs `callbacks` in
  `provider_tools`.
key:
  env: [STRIPE_SECRET_KEY, STRIPE_API_KEY]
  # Never a live prefix, so that a placeholder cannot be taken for a leak.
  prefix: sk_test_
  length: 107
endpoints:
  # Before the API so that the base-URL route finds these two.
  - host: files.stripe.com
    paths: ["/v1/files/{file}/contents", "/v1/quotes/{quote}/pdf"]
    read_only: true
    slots:
      - {scheme: Bearer}
    key_fields:
      - {query: key}
  - host: api.stripe.com
    paths: ["/v1/**", "/v2/**"]
    slots:
      - {scheme: Bearer}
    # Stripe.js sends its publishable key here, and that is enough to create objects.
    key_fields:
      - {query: key}
      - {body: key}
    reads:
      - "POST /v1/invoices/create_preview"
    irreversible:
      - "DELETE /**"
      - "POST /v1/charges/**"
      - "POST /v1/payment_intents/**"
      - "POST /v1/refunds/**"
      - "POST /v1/credit_notes/**"
      - "POST /v1/application_fees/**"
      - "POST /v1/payouts/**"
      - "POST /v1/transfers/**"
      - "POST /v1/topups/**"
      - "POST /v1/treasury/**"
      - "POST /v1/issuing/**"
      - "POST /v1/climate/orders/**"
      - "POST /v2/money_management/**"
      - "POST /v1/subscriptions/**"
      - "POST /v1/subscription_items/**"
      - "POST /v1/subscription_schedules/**"
      - "POST /v1/invoices/{invoice}/finalize"
      - "POST /v1/invoices/{invoice}/pay"
      - "POST /v1/invoices/{invoice}/send"
      - "POST /v1/invoices/{invoice}/void"
      - "POST /v1/quotes/{quote}/accept"
      - "POST /v1/customers/{customer}/balance_transactions"
      - "POST /v1/payment_methods/{method}/detach"
      - "POST /v1/disputes/**"
      - "POST /v1/terminal/readers/{reader}/*_payment_intent"
      - "POST /v1/terminal/readers/{reader}/refund_payment"
      - "POST /v1/identity/verification_sessions/{session}/redact"
      - "POST /v1/accounts/{account}/reject"
      - "POST /v2/core/accounts/{account}/close"
      # Decides where payouts go.
      - "POST /v1/accounts/{account}/external_accounts/**"
      # Sends card details to another processor.
      - "POST /v1/forwarding/requests"
      # Anyone can download the file from it.
      - "POST /v1/file_links"
    closed:
      - "POST /v1/ephemeral_keys"
      - "POST /v1/account_sessions"
      - "POST /v1/customer_sessions"
      - "POST /v1/terminal/connection_tokens"
      - "POST /v2/billing/meter_event_session"
      - "GET /v1/apps/secrets/**"
      # Each answers with a link that logs its holder in.
      - "POST /v1/account_links"
      - "POST /v2/core/account_links"
      - "POST /v1/accounts/{account}/login_links"
      - "POST /v1/billing_portal/sessions"
      # Each answers with a signing secret.
      - "POST /v1/webhook_endpoints"
      - "POST /v2/core/event_destinations"
    hosted:
      # An update can change the URL.
      callbacks:
        - "POST /v1/webhook_endpoints/{endpoint}"
        - "POST /v2/core/event_destinations/{destination}"
  - host: files.stripe.com
    paths: ["/v1/files"]
    slots:
      - {scheme: Bearer}
    key_fields:
      - {query: key}
      - {body: key}
