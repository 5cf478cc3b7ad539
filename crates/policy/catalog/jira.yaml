title: Jira Cloud
docs:
  - https://developer.atlassian.com/cloud/jira/service-desk-ops/security/basic-auth-for-rest-apis
  - https://confluence.atlassian.com/display/JIRAKB/Run+JQL+search+query+using+Jira+Cloud+REST+API
  - https://github.com/MrRefactoring/jira.js
note: >-
  Set `tenant` to the site's name (`acme` for acme.atlassian.net). Jira wants the account's email
  address as the Basic user: `credential: {env: JIRA_API_TOKEN, basic: you@example.com}` sets it,
  and otherwise the client must send it. OAuth and scoped tokens, which go through
  api.atlassian.com, are not covered.
key:
  env: [JIRA_API_TOKEN]
  prefix: ATATT
  length: 192
endpoints:
  - host: "{tenant}.atlassian.net"
    # Confluence shares the host, under /wiki.
    paths: ["/rest/**"]
    slots:
      # Jira wants an email address here, which the policy or the client gives.
      - {basic: user}
    key_fields:
      - {query: jwt}
      - {query: os_username}
      - {query: os_password}
    reads:
      - "POST /rest/api/{version}/search"
      - "POST /rest/api/{version}/search/jql"
      - "POST /rest/api/{version}/search/approximate-count"
      - "POST /rest/api/{version}/issue/bulkfetch"
      - "POST /rest/api/{version}/issue/{issue}/changelog/list"
      - "POST /rest/api/{version}/changelog/bulkfetch"
      - "POST /rest/api/{version}/comment/list"
      - "POST /rest/api/{version}/worklog/list"
      - "POST /rest/api/{version}/jql/autocompletedata"
      - "POST /rest/api/{version}/jql/match"
      - "POST /rest/api/{version}/jql/parse"
      - "POST /rest/api/{version}/permissions/check"
      - "POST /rest/api/{version}/permissions/project"
    irreversible:
      - "DELETE /rest/api/{version}/issue/{issue}"
      - "DELETE /rest/api/{version}/issue/{issue}/comment/{comment}"
      - "DELETE /rest/api/{version}/issue/{issue}/worklog/**"
      - "DELETE /rest/api/{version}/attachment/{attachment}"
      - "DELETE /rest/api/{version}/project/{project}"
      - "POST /rest/api/{version}/project/{project}/delete"
      - "DELETE /rest/api/{version}/component/{component}"
      # A field, or its contexts and options, with the values that issues hold in them.
      - "DELETE /rest/api/{version}/field/{field}/**"
      - "POST|DELETE /rest/api/{version}/user"
      - "POST /rest/api/{version}/bulk/issues/delete"
      - "POST /rest/api/{version}/redact"
      - "POST /rest/api/{version}/issue/{issue}/notify"
      - "DELETE /rest/agile/{version}/board/{board}"
      - "DELETE /rest/agile/{version}/sprint/{sprint}"
    closed:
      - "POST /rest/auth/**"
  - host: "{tenant}.atlassian.net"
    paths: ["/secure/attachment/**", "/secure/thumbnail/**"]
    read_only: true
    slots:
      - {basic: user}
    key_fields:
      - {query: jwt}
      - {query: os_username}
      - {query: os_password}
redirects: [api.media.atlassian.com]
