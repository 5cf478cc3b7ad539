title: Slack
docs:
  - https://github.com/slackapi/python-slack-sdk/blob/main/slack_sdk/web/client.py
  - https://github.com/slackapi/python-slack-sdk/blob/main/slack_sdk/web/internal_utils.py
  - https://github.com/slackapi/node-slack-sdk/blob/main/packages/web-api/src/methods.ts
  - https://github.com/slackapi/python-slack-sdk/blob/main/README.md
  - https://github.com/slackapi/node-slack-sdk/blob/main/README.md
  - https://docs.slack.dev/messaging/unfurling-links-in-messages
note: >-
  Incoming webhooks and Socket Mode are refused, as their URLs could belong to any workspace. Files
  upload through the proxy, to the URLs that Slack named in this session. Slack fetches the links in
  a message to preview them, so those that the session does not know are made inert.
key:
  env: [SLACK_BOT_TOKEN, SLACK_TOKEN]
  prefix: xoxb-
  length: 56
# Every write: views, canvases, bookmarks, reminders and profiles take links and images too.
link_previews: ["* /api/**"]
endpoints:
  - host: slack.com
    paths: ["/api/**"]
    slots:
      - {scheme: Bearer}
    key_fields:
      - {query: token}
      - {body: token}
    # Every API method answers both GET and POST, so only its name tells a read from a write.
    writes: ["* /api/**"]
    reads:
      - "GET|POST /api/api.test"
      - "GET|POST /api/auth.teams.list"
      - "GET|POST /api/auth.test"
      - "GET|POST /api/bookmarks.list"
      - "GET|POST /api/bots.info"
      - "GET|POST /api/calls.info"
      - "GET|POST /api/canvases.sections.lookup"
      - "GET|POST /api/chat.getPermalink"
      - "GET|POST /api/chat.scheduledMessages.list"
      - "GET|POST /api/conversations.history"
      - "GET|POST /api/conversations.info"
      - "GET|POST /api/conversations.list"
      - "GET|POST /api/conversations.listConnectInvites"
      - "GET|POST /api/conversations.members"
      - "GET|POST /api/conversations.replies"
      - "GET|POST /api/conversations.requestSharedInvite.list"
      - "GET|POST /api/dnd.info"
      - "GET|POST /api/dnd.teamInfo"
      - "GET|POST /api/emoji.list"
      - "GET|POST /api/files.info"
      - "GET|POST /api/files.list"
      - "GET|POST /api/files.remote.info"
      - "GET|POST /api/files.remote.list"
      - "GET|POST /api/pins.list"
      - "GET|POST /api/reactions.get"
      - "GET|POST /api/reactions.list"
      - "GET|POST /api/reminders.info"
      - "GET|POST /api/reminders.list"
      - "GET|POST /api/search.all"
      - "GET|POST /api/search.files"
      - "GET|POST /api/search.messages"
      - "GET|POST /api/slackLists.download.get"
      - "GET|POST /api/slackLists.items.info"
      - "GET|POST /api/slackLists.items.list"
      - "GET|POST /api/stars.list"
      - "GET|POST /api/team.accessLogs"
      - "GET|POST /api/team.billableInfo"
      - "GET|POST /api/team.billing.info"
      - "GET|POST /api/team.externalTeams.list"
      - "GET|POST /api/team.info"
      - "GET|POST /api/team.integrationLogs"
      - "GET|POST /api/team.preferences.list"
      - "GET|POST /api/team.profile.get"
      - "GET|POST /api/usergroups.list"
      - "GET|POST /api/usergroups.users.list"
      - "GET|POST /api/users.conversations"
      - "GET|POST /api/users.getPresence"
      - "GET|POST /api/users.identity"
      - "GET|POST /api/users.info"
      - "GET|POST /api/users.list"
      - "GET|POST /api/users.lookupByEmail"
      - "GET|POST /api/users.profile.get"
      - "GET|POST /api/workflows.featured.list"
    irreversible:
      - "* /api/admin.conversations.bulkDelete/**"
      - "* /api/admin.conversations.delete/**"
      - "* /api/admin.users.invite/**"
      - "* /api/admin.users.remove/**"
      - "* /api/admin.users.setAdmin/**"
      - "* /api/admin.users.setOwner/**"
      - "* /api/apps.manifest.delete/**"
      - "* /api/apps.uninstall/**"
      - "* /api/auth.revoke/**"
      - "* /api/canvases.delete/**"
      - "* /api/chat.delete/**"
      - "* /api/conversations.acceptSharedInvite/**"
      - "* /api/conversations.approveSharedInvite/**"
      - "* /api/conversations.inviteShared/**"
      - "* /api/conversations.requestSharedInvite.approve/**"
      - "* /api/files.delete/**"
      - "* /api/files.sharedPublicURL/**"
    closed:
      - "* /api/oauth.*/**"
      - "* /api/openid.connect.token/**"
      - "* /api/tooling.tokens.rotate/**"
      # Answers with the new app's client secret.
      - "* /api/apps.manifest.create/**"
      # Each answers with a WebSocket URL that needs no token.
      - "* /api/apps.connections.open/**"
      - "* /api/rtm.*/**"
    uploads:
      - after: "GET|POST /api/files.getUploadURLExternal"
        named_in: {field: upload_url}
        hosts: [files.slack.com]
  - host: files.slack.com
    paths: ["/files-pri/**", "/files-tmb/**"]
    read_only: true
    slots:
      - {scheme: Bearer}
    key_fields:
      - {query: t}
      - {query: token}
