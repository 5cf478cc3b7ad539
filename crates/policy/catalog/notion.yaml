title: Notion
docs:
  - https://github.com/makenotion/notion-sdk-js/tree/main/src
note: >-
  A page may be published or shared with guests, so share few pages with the integration. An image, embed
  or bookmark whose URL the session does not know is refused. Importing a file from a URL needs
  `downloads` in `provider_tools`, and running Notion's own agents `agents`.
key:
  env: [NOTION_TOKEN, NOTION_API_KEY]
  prefix: ntn_
  length: 50
endpoints:
  - host: api.notion.com
    paths: ["/v1/**"]
    slots:
      - {scheme: Bearer}
    reads:
      - "POST /v1/search"
      - "POST /v1/databases/{database}/query"
      - "POST /v1/data_sources/{source}/query"
      - "POST /v1/views/{view}/queries"
      - "POST /v1/blocks/meeting_notes/query"
      - "POST /v1/agents/query"
      - "POST /v1/agents/{agent}/threads/query"
      - "POST /v1/threads/{thread}/messages/query"
      - "POST /v1/sessions/query"
      - "POST /v1/sessions/{session}/events/query"
    # Pages and blocks only go to the bin.
    irreversible:
      - "DELETE /v1/comments/{comment}"
      - "DELETE /v1/views/{view}"
      - "DELETE /v1/agents/{agent}"
    closed:
      - "* /v1/oauth/**"
    hosted:
      agents:
        - "POST /v1/sessions"
        - "POST /v1/agents/batch"
        - "POST /v1/agents/{agent}/chat"
        - "POST /v1/threads/{thread}/messages"
        - "POST /v1/threads/{thread}/continue"
        - "POST|PATCH /v1/external_agent_stub/**"
    arguments:
      irreversible: [erase_content]
      hosted:
        downloads: [external_url]
    embeds:
      operations: ["POST|PATCH /v1/pages/**", "POST|PATCH /v1/blocks/**", "POST|PATCH /v1/comments/**",
                   "POST|PATCH /v1/databases/**", "POST|PATCH /v1/data_sources/**"]
      markdown: [markdown, new_str, insert_content.content, replace_content_range.content]
      urls: [external.url, file.url, embed.url, bookmark.url, link_preview.url, custom_emoji.url]
      # Its own icons and covers.
      hosts: [www.notion.so, images.unsplash.com]
  # Files. Their signed URLs come in a response body, so `redirects` would not cover them.
  - host: prod-files-secure.s3.us-west-2.amazonaws.com
    read_only: true
