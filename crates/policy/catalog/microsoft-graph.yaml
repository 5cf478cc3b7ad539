title: Microsoft Graph
docs:
  - https://github.com/microsoftgraph/msgraph-sdk-python/tree/main/msgraph/generated
  - https://github.com/microsoftgraph/microsoft-graph-docs-contrib/blob/main/concepts/json-batching.md
  - https://github.com/microsoftgraph/microsoft-graph-docs-contrib/blob/main/api-reference/v1.0/api/driveitem-createuploadsession.md
note: >-
  A full binding can mail, invite and share with anyone, and write to a chat or a drive that a stranger
  has shared, so give the token few scopes. Mail, calendars, files, Teams and tasks are writable;
  applications, roles, policies and devices are only read. Subscriptions and inbox rules need
  `callbacks` in `provider_tools`. The key is an OAuth access token. National clouds are not covered.
key:
  env: [MICROSOFT_GRAPH_ACCESS_TOKEN]
  length: 120
endpoints:
  - host: graph.microsoft.com
    paths: ["/v1.0/$batch", "/beta/$batch"]
    slots: &slots
      - {scheme: Bearer}
    reads: ["POST /v1.0/$batch", "POST /beta/$batch"]
    batch: json
  # OData writes an id as `users/ID` or `users('ID')`, and an action as `send` or `microsoft.graph.send`.
  - host: graph.microsoft.com
    paths:
      - "/{version}/me/**"
      - "/{version}/users*/**"
      - "/{version}/groups*/**"
      - "/{version}/drive*/**"
      - "/{version}/sites*/**"
      - "/{version}/teams*/**"
      - "/{version}/chats*/**"
      - "/{version}/planner/**"
      - "/{version}/subscriptions*/**"
    slots: *slots
    reads:
      - "POST /{version}/me/calendar/getSchedule"
      - "POST /{version}/me/findMeetingTimes"
      - "POST /{version}/me/getMailTips"
      - "POST /{version}/me/getMemberGroups"
      - "POST /{version}/me/checkMemberGroups"
      - "POST /{version}/me/getMemberObjects"
      - "POST /{version}/me/checkMemberObjects"
      - "POST /{version}/me/translateExchangeIds"
      - "POST /{version}/users/{user}/calendar/getSchedule"
      - "POST /{version}/users/{user}/findMeetingTimes"
      - "POST /{version}/users/{user}/getMailTips"
      - "POST /{version}/users/{user}/getMemberGroups"
      - "POST /{version}/users/{user}/checkMemberGroups"
      - "POST /{version}/users/{user}/getMemberObjects"
      - "POST /{version}/users/{user}/checkMemberObjects"
      - "POST /{version}/users/{user}/translateExchangeIds"
      - "POST /{version}/users/getByIds"
      - "POST /{version}/groups/getByIds"
    irreversible:
      - "DELETE /**"
      - "POST /**/*permanentDelete"
      - "POST /**/*sendMail"
      - "POST /**/*send"
      - "POST /**/reply"
      - "POST /**/replyAll"
      - "POST /**/forward"
      - "POST /**/*.reply"
      - "POST /**/*.replyAll"
      - "POST /**/*.forward"
      - "POST /**/*cancel"
      # Each lets someone else in.
      - "POST /**/*invite"
      - "POST /**/*createLink"
      - "POST /**/*grant"
      - "POST /**/permissions"
      - "POST /**/calendarPermissions"
      - "POST /**/members"
      - "POST /**/members/*add"
      - "POST|PUT /**/$ref"
      # Messages in Teams.
      - "POST /**/chats/{chat}/messages"
      - "POST /**/channels/{channel}/messages"
      - "POST /**/chats(*/messages"
      - "POST /**/channels(*/messages"
      - "POST /**/primaryChannel/messages"
      - "POST /**/replies"
      - "POST /**/*replyWithQuote"
      - "POST /**/targetedMessages"
      - "POST /**/*sendActivityNotification"
      # A text to any number.
      - "POST /**/*sendVirtualAppointmentSms"
      - "POST /**/*sendVirtualAppointmentReminderSms"
      # A group's posts and an answer to an invitation are mailed.
      - "POST /**/threads"
      - "POST /**/conversations"
      - "POST /**/*accept"
      - "POST /**/*tentativelyAccept"
      - "POST /**/*decline"
    closed:
      - "* /**/$batch*"
      # Another spelling of any action, which no client uses.
      - "POST /**/*()"
      - "POST /{version}/users"
      - "POST|PUT|PATCH /{version}/me/authentication/**"
      - "POST|PUT|PATCH /{version}/users*/authentication/**"
      - "POST|PUT|PATCH /{version}/users/{user}/authentication/**"
      - "POST /**/*Password"
      - "POST /**/*addKey"
      - "POST /**/appRoleAssignments"
      - "POST /**/permissionGrants"
      - "POST /**/scopedRoleMemberOf"
      - "POST /**/*exportPersonalData"
      - "POST /**/*removeAllDevicesFromManagement"
      - "POST /**/*wipeManagedAppRegistrationsByDeviceTag"
      - "POST|PUT|PATCH /{version}/{owner}/cloudPCs*/**"
      - "POST|PUT|PATCH /{version}/users/{user}/cloudPCs*/**"
      - "POST|PUT|PATCH /{version}/me/managedDevices*/**"
      - "POST|PUT|PATCH /{version}/users*/managedDevices*/**"
      - "POST|PUT|PATCH /{version}/users/{user}/managedDevices*/**"
    hosted:
      callbacks:
        - "POST|PUT|PATCH /**/subscriptions*"
        - "POST|PUT|PATCH /**/subscriptions/{subscription}"
        - "POST|PUT|PATCH /**/messageRules*"
        - "POST|PUT|PATCH /**/messageRules/{rule}"
    arguments:
      # An event with these is mailed to them, and an automatic reply to whoever writes.
      irreversible: [attendees, automaticRepliesSetting]
      closed: [passwordProfile, passwordCredentials, keyCredentials]
      hosted:
        downloads: ["*.sourceUrl"]
        callbacks: ["*notificationUrl", messageRules]
    # Teams loads the images of a message or a card when it is shown, and OneNote copies those of a page.
    embeds:
      operations:
        - "POST|PATCH /{version}/chats*/**"
        - "POST|PATCH /{version}/teams*/**"
        - "POST|PATCH /{version}/{owner}/chats*/**"
        - "POST|PATCH /{version}/{owner}/team/**"
        - "POST|PATCH /{version}/{owner}/joinedTeams*/**"
        - "POST|PATCH /{version}/{owner}/onenote/**"
        - "POST|PATCH /{version}/{kind}/{owner}/chats*/**"
        - "POST|PATCH /{version}/{kind}/{owner}/team/**"
        - "POST|PATCH /{version}/{kind}/{owner}/joinedTeams*/**"
        - "POST|PATCH /{version}/{kind}/{owner}/onenote/**"
        # A site may be named by a path, or below a group.
        - "POST /**/onenote/pages"
        - "POST /**/sections/{section}/pages"
        - "POST /**/sections(*/pages"
        - "POST|PATCH /**/pages/{page}/content"
        - "POST|PATCH /**/pages(*/content"
        - "POST /**/*onenotePatchContent"
      html: [content, text]
      urls: [url, thumbnailUrl, iconUrl, backgroundImage, poster, configuration.contentUrl]
      json: [attachments.content]
      # A button is only a link.
      except: [actions.url, selectAction.url]
    uploads:
      - &upload
        after: "POST /{version}/me/**/*createUploadSession"
        named_in: {field: uploadUrl}
        hosts: ["*.sharepoint.com", "*.up.1drv.com", my.microsoftpersonalcontent.com, outlook.office.com,
                outlook.office365.com]
      - {<<: *upload, after: "POST /{version}/users*/**/*createUploadSession"}
      - {<<: *upload, after: "POST /{version}/groups*/**/*createUploadSession"}
      - {<<: *upload, after: "POST /{version}/drive*/**/*createUploadSession"}
      - {<<: *upload, after: "POST /{version}/sites*/**/*createUploadSession"}
  # With `/shares`, where a link that a stranger made is all that a write would need.
  - host: graph.microsoft.com
    read_only: true
    slots: *slots
    reads:
      - "POST /{version}/search/query"
      - "POST /{version}/directoryObjects/getByIds"
      - "POST /{version}/communications/getPresencesByUserId"
    closed:
      - "* /**/$batch*"
      # Recovery keys and local administrators' passwords.
      - "GET /{version}/informationProtection/bitlocker/**"
      - "GET /{version}/directory/deviceLocalCredentials*/**"
redirects: ["*.sharepoint.com", "*.files.1drv.com", my.microsoftpersonalcontent.com]
