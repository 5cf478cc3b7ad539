title: Linear
docs:
  - https://github.com/linear/linear/blob/master/packages/sdk/src/schema.graphql
  - https://github.com/linear/linear/tree/master/packages/sdk/src
  - https://developers.linear.app/docs/guides/how-to-upload-a-file-to-linear
note: >-
  What is written may be copied on to a synced GitHub issue or Slack thread. Linear copies the images in
  a text, so one whose URL the session does not know is refused. Webhooks and integrations need `callbacks` in `provider_tools`, and
  imports `downloads`. `fileUpload` names a URL on a host that strangers share, so uploading there is
  refused.
key:
  env: [LINEAR_API_KEY]
  prefix: lin_api_
  length: 48
endpoints:
  - host: api.linear.app
    paths: ["/graphql"]
    # A personal key stands alone. A client's `Bearer`, for OAuth, is kept.
    slots: &slots
      - {header: Authorization}
    graphql: ["/graphql"]
    root_fields:
      irreversible:
        ["*Delete", customerMerge, issueShare, organizationInviteCreate, "resendOrganizationInvite*",
         userChangeRole, userSuspend, "userRevoke*", leaveOrganization]
      closed:
        ["*UserAccountAuth", emailUserAccountAuthChallenge, "passkeyLogin*", "*FromOnboarding",
         oauthApplicationCreate, oauthApplicationUpdate, "oauthApplicationRotate*", webhookRotateSecret,
         "organizationDomain*"]
      hosted:
        downloads: [imageUploadFromUrl, emojiCreate, "issueImport*"]
        callbacks:
          [webhookCreate, webhookUpdate, pushSubscriptionCreate, "*Connect", "integrationSlack*", "integrationGit*",
           "integrationJira*", "integrationMicrosoft*", "integrationSalesforce*", integrationDiscord,
           integrationFigma, integrationFront, integrationGong, integrationGoogleSheets, integrationIntercom,
           integrationZendesk, integrationUpdate, integrationSettingsUpdate]
    embeds:
      operations: ["* /graphql"]
      markdown: [description, body, commentBody, content]
      urls: ["*IconUrl", logoUrl, avatarUrl, attrs.src]
      # The editor's own documents.
      json: ["*bodyData", descriptionData, templateData]
      hosts: [public.linear.app]
  - host: uploads.linear.app
    read_only: true
    slots: *slots
