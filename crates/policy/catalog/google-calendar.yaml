title: Google Calendar
docs:
  - https://github.com/googleapis/google-api-go-client/blob/main/calendar/v3/calendar-api.json
  - https://docs.cloud.google.com/apis/docs/system-parameters
  - https://developers.google.com/calendar/v3/reference/calendars/clear
note: >-
  The key is an OAuth access token, which lasts about an hour and must be renewed outside the
  agent. An event can be mailed to any guest, so prefer `google-calendar:read`. A `watch` needs
  `callbacks` in `provider_tools`.
key:
  env: [GOOGLE_OAUTH_ACCESS_TOKEN]
  prefix: ya29.
  length: 120
endpoints:
  - host: www.googleapis.com
    # Drive and Cloud Storage share the host. /batch/calendar/v3 is left out too: its inner
    # requests carry their own credentials.
    paths: ["/calendar/v3/**"]
    slots:
      - {scheme: Bearer}
    key_fields:
      - {query: key}
      - {query: $key}
      - {query: bearer_token}
      - {header: x-goog-api-key}
      # Google's front end turns this parameter into headers.
      - {query: $httpHeaders}
      - {body: access_token}
      - {body: oauth_token}
    reads:
      - "POST /calendar/v3/freeBusy"
    irreversible:
      - "DELETE /calendar/v3/calendars/{calendar}"
      - "POST /calendar/v3/calendars/{calendar}/clear"
      # Shares the calendar, and by default mails the new reader.
      - "POST|PUT|PATCH /calendar/v3/calendars/{calendar}/acl/**"
    hosted:
      callbacks: ["POST /calendar/v3/**/watch"]
    arguments:
      # They get a copy of the event.
      irreversible: [attendees]
  # Client libraries that do not bundle the API's description fetch it first.
  - host: www.googleapis.com
    paths: ["/discovery/v1/apis/calendar/v3/rest"]
    read_only: true
