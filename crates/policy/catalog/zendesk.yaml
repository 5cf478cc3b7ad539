title: Zendesk
docs:
  - https://developer.zendesk.com/api-reference/introduction/security-and-auth/
  - https://github.com/zendesk/zendesk_api_client_rb
  - https://github.com/blakmatrix/node-zendesk
  - https://github.com/facetoe/zenpy/blob/master/zenpy/lib/endpoint.py
note: >-
  Set `tenant` to the subdomain. An API token acts as whichever user the client names, an admin too,
  so fix one with `credential: {env: ZENDESK_API_TOKEN, basic: bot@example.com/token}`, or use an
  OAuth token. A ticket's comments are mailed to any requester or CC. Webhooks, triggers,
  automations and apps need `callbacks` in `provider_tools`.
key:
  env: [ZENDESK_API_TOKEN, ZENDESK_OAUTH_TOKEN]
  length: 40
endpoints:
  # A last segment may end in `.json`.
  - host: "{tenant}.zendesk.com"
    paths: ["/api/v2/**"]
    # A client's Basic, with `ADDRESS/token` as the user, is kept.
    slots: &slots
      - {scheme: Bearer}
    reads:
      - "POST /api/v2/views/preview"
      - "POST /api/v2/views/preview.json"
      - "POST /api/v2/views/preview/count"
      - "POST /api/v2/views/preview/count.json"
      - "POST /api/v2/custom_objects/{object}/records/search"
      - "POST /api/v2/custom_objects/{object}/records/search.json"
    writes:
      - "GET /api/v2/users/me/logout*"
    irreversible:
      - "DELETE /api/v2/**"
      - "POST|PUT /api/v2/**/merge*"
      - "PUT /api/v2/**/redact*"
      - "PUT /api/v2/comment_redactions/**"
      - "PUT /api/v2/tickets/{ticket}/mark_as_spam*"
      # Only the body says whether a comment is public, and so mailed.
      - "POST|PUT /api/v2/tickets*"
      - "POST|PUT /api/v2/tickets/{ticket}"
      - "POST|PUT /api/v2/tickets/{ticket}/side_conversations*/**"
      - "PUT /api/v2/requests/{request}"
      # A user with an agent's role, or a new address for one, is a way in.
      - "POST /api/v2/users*"
      - "POST /api/v2/users/create*"
      - "PUT /api/v2/users/{user}"
      - "POST|PUT /api/v2/users/{user}/identities*/**"
    closed:
      - "POST|PUT /api/v2/oauth/**"
      - "* /api/v2/api_tokens*/**"
      - "POST|PUT /api/v2/users/{user}/password*"
      - "GET /api/v2/users/me/session/renew*"
      - "* /api/v2/webhooks/{webhook}/signing_secret*"
      # Needs no key, and mails a copy to whichever address it gives.
      - "POST /api/v2/requests*"
    hosted:
      callbacks:
        - "POST|PUT|PATCH /api/v2/webhooks*/**"
        - "POST|PUT /api/v2/targets*/**"
        - "POST|PUT /api/v2/triggers*/**"
        - "POST|PUT /api/v2/custom_objects/{object}/triggers*/**"
        - "POST|PUT /api/v2/automations*/**"
        - "POST|PUT /api/v2/sharing_agreements*/**"
        - "POST|PUT /api/v2/apps*/**"
    # It downloads a user's photo, and an agent's browser loads a comment's images and recording.
    embeds:
      operations: ["POST|PUT /api/v2/tickets*/**", "POST|PUT /api/v2/requests*/**", "POST /api/v2/imports/**",
                   "POST|PUT /api/v2/users*/**", "PUT /api/v2/end_users/**"]
      markdown: [body, description, comment, comment.value, comments.value]
      html: [html_body]
      urls: [remote_photo_url, recording_url]
      hosts: ["*.zdusercontent.com"]
  - host: "{tenant}.zendesk.com"
    paths: ["/attachments/**", "/hc/article_attachments/**"]
    read_only: true
    slots: *slots
  - host: "{tenant}.zendesk.com"
    paths: ["/oauth/**", "/access/**", "/auth/**"]
    read_only: true
    closed: ["* /**"]
redirects: ["*.zdusercontent.com"]
