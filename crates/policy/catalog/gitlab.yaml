title: GitLab.com
docs:
  - https://github.com/gitlabhq/gitlabhq/blob/master/lib/gitlab/auth/auth_finders.rb
  - https://github.com/gitlabhq/gitlabhq/blob/master/lib/api/api.rb
  - https://github.com/gitlabhq/gitlabhq/blob/master/config/routes/git_http.rb
  - https://github.com/gitlabhq/gitlabhq/blob/master/app/controllers/repositories/lfs_api_controller.rb
  - https://github.com/gitlabhq/gitlabhq/blob/master/app/graphql/types/mutation_type.rb
  - https://github.com/gitlabhq/gitlabhq/blob/master/doc/security/asset_proxy.md
  - https://github.com/python-gitlab/python-gitlab/tree/main/gitlab/v4/objects
note: >-
  A personal token also writes to snippets and to strangers' projects, so use a project's token or
  add rules. A push can start a pipeline, which has a network, and even `gitlab:read` shows CI
  variables to a maintainer's token. Webhooks, integrations and push mirrors need `callbacks` in
  `provider_tools`, and imports `downloads`. The container registry and self-managed hosts are not
  covered.
key:
  env: [GITLAB_TOKEN, GITLAB_PRIVATE_TOKEN, GITLAB_ACCESS_TOKEN]
  prefix: glpat-
  length: 26
composed: 4MiB/hour
endpoints:
  - host: gitlab.com
    paths: ["/api/graphql"]
    slots: &slots
      - {scheme: Bearer}
      - {header: private-token}
    # Rails takes a parameter from the query or the body. `token` is a job's, a runner's or a trigger's.
    key_fields: &key_fields
      - {query: token}
      - {query: job_token}
      - {query: feed_token}
      - {query: rss_token}
      - {body: token}
      - {body: job_token}
      - {body: private_token}
      - {body: access_token}
      - {body: bearer_token}
    graphql: ["/api/graphql"]
    root_fields:
      irreversible:
        ["*Delete", "*Destroy", "destroy*", "delete*", "bulkDestroy*", mergeRequestAccept, projectBlobsRemove,
         projectTextReplace, issueMove, createSnippet, updateSnippet]
      closed:
        ["*Token", "*TokenCreate", "*TokenRotate", "*TokenReset", runnerCreate, "pipelineTrigger*",
         "httpIntegration*", "prometheusIntegration*", namespacesRegenerateNewWorkItemEmailAddress]
      hosted:
        downloads: [ciLint, ciConfig, "jiraImport*", "*UpstreamCreate", "*UpstreamUpdate"]
        callbacks:
          ["*DestinationCreate", "*DestinationUpdate", "*DestinationsCreate", "*DestinationsUpdate",
           "*ConfigurationCreate", "*ConfigurationUpdate", "*ExternalStatusCheckCreate",
           "*ExternalStatusCheckUpdate", "dast*"]
    # Its proxy fetches an image when anyone opens the page.
    embeds:
      operations: ["* /api/graphql"]
      markdown: [body, note, description]
  # Its answer is the request's own text, with a signed link to the image proxy for each image.
  - host: gitlab.com
    paths: ["/api/v4/markdown"]
    read_only: true
    metering: head
    slots: *slots
    key_fields: *key_fields
    reads: ["POST /api/v4/markdown"]
  # With the package registry. A last segment may end in `.json`, and `{id}` may be `group%2Fproject`.
  - host: gitlab.com
    paths: ["/api/v4/**"]
    slots: *slots
    key_fields: *key_fields
    reads:
      - "POST /api/v4/**/packages/npm/-/npm/v1/security/advisories/bulk"
      - "POST /api/v4/**/packages/npm/-/npm/v1/security/audits/quick"
    irreversible:
      - "DELETE /api/v4/**"
      - "PUT /api/v4/projects/{id}/merge_requests/{request}/merge*"
      - "POST /api/v4/projects/{id}/merge_trains/merge_requests/{request}"
      - "POST|PUT /api/v4/{kind}/{id}/transfer*"
      # Each lets someone else read the project.
      - "POST /api/v4/{kind}/{id}/members*"
      - "POST /api/v4/{kind}/{id}/invitations*"
      - "POST /api/v4/{kind}/{id}/share*"
      - "PUT /api/v4/{kind}/{id}/access_requests/{user}/approve*"
      # Each puts a copy where the request says.
      - "POST /api/v4/projects/{id}/fork*"
      - "POST /api/v4/projects/{id}/issues/{issue}/move*"
      - "POST /api/v4/projects/{id}/issues/{issue}/clone*"
    closed:
      - "POST /api/v4/personal_access_tokens/**"
      - "POST /api/v4/user/personal_access_tokens*"
      - "POST /api/v4/users/{user}/personal_access_tokens*"
      - "POST /api/v4/users/{user}/impersonation_tokens*"
      - "POST /api/v4/{kind}/{id}/service_accounts/{account}/personal_access_tokens*/**"
      - "POST /api/v4/groups/{id}/manage/**"
      - "POST /api/v4/{kind}/{id}/access_tokens*/**"
      - "POST /api/v4/{kind}/{id}/deploy_tokens*"
      - "POST /api/v4/{kind}/{id}/runners/reset_registration_token*"
      - "POST /api/v4/runners*/**"
      - "POST /api/v4/projects/{id}/cluster_agents/{agent}/tokens*"
      - "POST /api/v4/projects/{id}/error_tracking/client_keys*"
      - "POST /api/v4/user/runners*"
      - "POST /api/v4/applications*/**"
      - "POST /api/v4/user/applications*/**"
      # Conan's login.
      - "GET /api/v4/**/users/authenticate*"
      # A trigger is shown with its token.
      - "GET|POST /api/v4/projects/{id}/triggers"
      - "GET|POST /api/v4/projects/{id}/triggers.*"
      - "GET|PUT /api/v4/projects/{id}/triggers/{trigger}"
      # A key or an address of the agent's choosing is a login that outlives the session.
      - "POST /api/v4/user/keys*"
      - "POST /api/v4/users/{user}/keys*"
      - "POST /api/v4/user/emails*"
      - "POST /api/v4/projects/{id}/deploy_keys*"
      - "POST /api/v4/projects/{id}/deploy_keys/{key}/enable*"
      # These have keys of their own, which may be a stranger's.
      - "* /api/v4/error_tracking/**"
      - "* /api/v4/feature_flags/unleash/**"
      - "* /api/v4/integrations/**"
      - "* /api/v4/internal/**"
      - "POST|PUT|PATCH /api/v4/jobs/**"
    hosted:
      downloads:
        - "POST /api/v4/import/**"
        - "POST /api/v4/bulk_imports*"
        - "POST /api/v4/projects/remote-import*"
        - "POST|PUT /api/v4/projects/{id}/mirror/pull*"
        - "POST|PUT|PATCH /api/v4/virtual_registries/**"
        - "POST /api/v4/groups/{id}/-/virtual_registries/**"
        # Fetches each `include: remote`.
        - "GET|POST /api/v4/projects/{id}/ci/lint*"
      callbacks:
        - "POST /api/v4/{kind}/{id}/hooks*"
        - "PUT /api/v4/{kind}/{id}/hooks/{hook}"
        - "PUT /api/v4/{kind}/{id}/hooks/{hook}/url_variables/{name}"
        - "PUT /api/v4/{kind}/{id}/integrations/{name}"
        - "PUT /api/v4/{kind}/{id}/services/{name}"
        - "POST /api/v4/projects/{id}/remote_mirrors*"
        - "PUT /api/v4/projects/{id}/remote_mirrors/{mirror}"
        - "POST /api/v4/projects/{id}/external_status_checks*"
        - "PUT /api/v4/projects/{id}/external_status_checks/{check}"
        - "POST /api/v4/{kind}/{id}/clusters/user*"
        - "PUT /api/v4/{kind}/{id}/clusters/{cluster}"
    arguments:
      irreversible: [visibility]
      # It would make a POST of any PUT above.
      closed: [_method]
      hosted:
        downloads: [import_url]
        # Where an export is to be sent.
        callbacks: [upload]
    embeds:
      operations:
        - "POST|PUT /api/v4/{kind}/{id}/issues*/**"
        - "POST|PUT /api/v4/{kind}/{id}/merge_requests*/**"
        - "POST|PUT /api/v4/{kind}/{id}/epics*/**"
        - "POST|PUT /api/v4/{kind}/{id}/milestones*/**"
        - "POST|PUT /api/v4/{kind}/{id}/releases*/**"
        - "POST|PUT /api/v4/{kind}/{id}/wikis*/**"
        - "POST|PUT /api/v4/{kind}/{id}/badges*/**"
        - "POST|PUT /api/v4/{kind}/{id}/snippets/{snippet}/notes*/**"
        - "POST|PUT /api/v4/{kind}/{id}/snippets/{snippet}/discussions*/**"
        - "POST|PUT /api/v4/{kind}/{id}/repository/commits/{commit}/comments*"
        - "POST|PUT /api/v4/{kind}/{id}/repository/commits/{commit}/discussions*/**"
      markdown: [body, note, description, content]
      urls: [image_url]
  - host: gitlab.com
    paths:
      - "/**/info/refs"
      - "/**/*.git/git-upload-pack"
      - "/**/*.git/git-receive-pack"
      - "/**/*.git/info/lfs/objects/batch"
      - "/**/*.git/info/lfs/locks"
      - "/**/*.git/info/lfs/locks/verify"
      - "/**/*.git/info/lfs/locks/{lock}/unlock"
    slots:
      - {basic: oauth2}
    # A fetch lists the objects that it wants and has, which can be megabytes.
    metering: head
    reads:
      - "POST /**/*.git/git-upload-pack"
      # Only asks where objects are kept.
      - "POST /**/*.git/info/lfs/objects/batch"
      - "POST /**/*.git/info/lfs/locks/verify"
  # Git LFS comes with a token from the answer to its batch. Our key does as well.
  - host: gitlab.com
    paths: ["/**/*.git/gitlab-lfs/objects/{object}", "/**/*.git/gitlab-lfs/objects/{object}/{size}"]
    slots:
      - {basic: oauth2}
    own_token: replaced
  # Pages, raw files and archives of public projects.
  - host: gitlab.com
    read_only: true
    key_fields: *key_fields
    closed:
      - "* /oauth/**"
      - "* /jwt/**"
      - "* /users/auth/**"
# Artifacts, packages and LFS objects.
redirects: ["*.gitlab-static.net", storage.googleapis.com]
