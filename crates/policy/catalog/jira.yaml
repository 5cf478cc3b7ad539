title: Jira Cloud
docs:
  - https://developer.atlassian.com/cloud/jira/service-desk-ops/security/basic-auth-for-rest-apis
  - https://confluence.atlassian.com/display/JIRAKB/Run+JQL+search+query+using+Jira+Cloud+REST+API
  - https://github.com/MrRefactoring/jira.js
  - https://github.com/atlassian-api/atlassian-python-api
  - https://developer.atlassian.com/cloud/jira/platform/apis/document/nodes/inlineCard
  - https://developer.atlassian.com/platform/framework/adf-builder/reference/nodes/media/
note: >-
  Set `tenant` to the site's name (`acme` for acme.atlassian.net). Jira wants the account's email
  address as the Basic user: `credential: {env: JIRA_API_TOKEN, basic: you@example.com}` sets it,
  and otherwise the client must send it. OAuth and scoped tokens, which go through
  api.atlassian.com, are not covered. Webhooks and apps need `callbacks` in `provider_tools`.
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
      - "POST /rest/api/{version}/issue/watching"
      - "POST /rest/api/{version}/expression/analyse"
      - "POST /rest/api/{version}/expression/evaluate"
      - "POST /rest/api/{version}/workflows"
      - "POST /rest/api/{version}/workflowscheme/read"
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
      # Each has the request mailed to someone new.
      - "POST /rest/servicedeskapi/customer/**"
      - "POST /rest/servicedeskapi/request/{request}/participant"
      - "DELETE /rest/agile/{version}/board/{board}"
      - "DELETE /rest/agile/{version}/sprint/{sprint}"
    closed:
      - "POST /rest/auth/**"
    hosted:
      callbacks:
        - "POST|PUT /rest/webhooks/**"
        - "POST /rest/api/{version}/webhook*"
        # An app is installed from a URL, and is then told of what happens.
        - "POST|PUT /rest/plugins/**"
    embeds:
      # Not attachments.
      operations:
        - "POST|PUT /rest/{api}/{version}/issue"
        - "POST|PUT /rest/{api}/{version}/issue/{issue}"
        - "POST|PUT /rest/{api}/{version}/issue/{issue}/comment/**"
        - "POST|PUT /rest/{api}/{version}/issue/{issue}/worklog/**"
        - "POST|PUT /rest/{api}/{version}/issue/{issue}/transitions/**"
        - "POST|PUT /rest/{api}/{version}/issue/{issue}/remotelink/**"
        - "POST|PUT /rest/{api}/{version}/issue/{issue}/notify/**"
        - "POST|PUT /rest/{api}/{version}/issueLink"
        - "POST|PUT /rest/{api}/{version}/bulk/**"
        - "POST|PUT /rest/servicedeskapi/request"
        - "POST|PUT /rest/servicedeskapi/request/{request}/{part}"
      # Any field of text may be drawn as markup. A document has cards and images as nodes.
      wiki: ["*"]
      urls: [attrs.url, data.url, icon.url16x16]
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
