title: GitHub
docs:
  - https://github.com/github/docs/blob/main/data/reusables/actions/runner-essential-communications.md
  - https://github.com/octokit/plugin-rest-endpoint-methods.js/blob/main/src/generated/endpoints.ts
  - https://github.com/cli/cli
  - https://github.com/github/docs/blob/main/content/authentication/keeping-your-account-and-data-secure/about-anonymized-urls.md
  - https://github.com/git-lfs/git-lfs/tree/main/docs/api
note: >-
  A classic token can also write to strangers' public repositories and to gists, so use a
  fine-grained one. Git LFS pushes through the proxy, to the URLs that GitHub named in this session
  and no others. A repository's owner sees its clones, downloads and page views, so reads count against
  `composed`. Webhooks need `callbacks` in `provider_tools`.
key:
  env: [GH_TOKEN, GITHUB_TOKEN]
  prefix: ghp_
  length: 40
composed: 1MiB/hour
endpoints:
  # Before the API, which takes every path, so that git works through the base-URL route.
  - host: github.com
    paths:
      - "/{owner}/{repo}/info/refs"
      - "/{owner}/{repo}/git-upload-pack"
      - "/{owner}/{repo}/git-receive-pack"
      - "/{owner}/{repo}/info/lfs/**"
    slots:
      - {basic: x-access-token}
    # A fetch lists the objects that it wants and has, which can be megabytes.
    metering: head
    reads:
      - "POST /{owner}/{repo}/git-upload-pack"
      # Only asks where objects are kept.
      - "POST /{owner}/{repo}/info/lfs/objects/batch"
      - "POST /{owner}/{repo}/info/lfs/locks/verify"
    uploads:
      - after: "POST /{owner}/{repo}/info/lfs/objects/batch"
        named_in: {field: href}
        # The object goes to the first, and the client confirms it at the second.
        hosts: [github-cloud.s3.amazonaws.com, lfs.github.com]
  # Its answer is the request's own text, with a signed link to the image proxy for each image.
  - host: api.github.com
    paths: ["/markdown", "/markdown/raw"]
    metering: head
    slots:
      - {scheme: Bearer}
    reads: ["POST /markdown", "POST /markdown/raw"]
  - host: api.github.com
    slots:
      - {scheme: Bearer}
    graphql: ["/graphql"]
    reads:
      - "POST /repos/{owner}/{repo}/releases/generate-notes"
      - "POST /orgs/{org}/attestations/bulk-list"
      - "POST /users/{user}/attestations/bulk-list"
    # /repositories/{id} and /organizations/{id} are second names for the same resources.
    irreversible:
      - "DELETE /repos/{owner}/{repo}"
      - "DELETE /repositories/{id}"
      - "POST /repos/{owner}/{repo}/transfer"
      - "POST /repositories/{id}/transfer"
      - "DELETE /repos/{owner}/{repo}/releases/**"
      - "DELETE /repositories/{id}/releases/**"
      - "DELETE /repos/{owner}/{repo}/actions/runs/**"
      - "DELETE /repositories/{id}/actions/runs/**"
      - "DELETE /repos/{owner}/{repo}/actions/artifacts/{artifact}"
      - "DELETE /repositories/{id}/actions/artifacts/{artifact}"
      - "DELETE /orgs/{org}"
      - "DELETE /organizations/{id}"
      - "DELETE /orgs/{org}/packages/**"
      - "DELETE /organizations/{id}/packages/**"
      - "DELETE /user/packages/**"
      - "DELETE /users/{user}/packages/**"
      - "DELETE /gists/{gist}"
      - "POST /credentials/revoke"
    closed:
      - "* /applications/**"
      - "POST /app-manifests/{code}/conversions"
      - "POST /app/installations/{id}/access_tokens"
      - "POST /**/actions/runners/registration-token"
      - "POST /**/actions/runners/remove-token"
      - "POST /**/actions/runners/generate-jitconfig"
      # An SSH key of the agent's choosing is a login that outlives the session.
      - "POST /user/keys"
      - "POST /repos/{owner}/{repo}/keys"
      - "POST /repositories/{id}/keys"
      # So is an address, to which a password can be reset.
      - "POST /user/emails"
    hosted:
      callbacks:
        - "POST|PUT|PATCH /repos/{owner}/{repo}/hooks/**"
        - "POST|PUT|PATCH /repositories/{id}/hooks/**"
        - "POST|PUT|PATCH /orgs/{org}/hooks/**"
        - "POST|PUT|PATCH /organizations/{id}/hooks/**"
        - "POST|PUT|PATCH /app/hook/**"
        - "POST|PUT|PATCH /enterprises/{enterprise}/audit-log/streams/**"
        # PubSubHubbub, an older way to make a webhook.
        - "POST /hub"
      downloads:
        - "POST|PUT|PATCH /repos/{owner}/{repo}/import"
        - "POST|PUT|PATCH /repositories/{id}/import"
    # Its proxy fetches an image when anyone opens the page.
    embeds:
      operations: ["POST|PUT|PATCH /**"]
      markdown: [body, description, readme, output.summary, output.text]
      urls: [images.image_url]
      except: [message.body]
      # Bots add their badges to a pull request, and an edit sends the whole text again.
      read_back:
        operations: ["GET /repos/{owner}/{repo}/issues/**", "GET /repos/{owner}/{repo}/pulls/**", "POST /graphql"]
        field: body
      hosts: [user-images.githubusercontent.com, private-user-images.githubusercontent.com, avatars.githubusercontent.com]
  - host: uploads.github.com
    paths: ["/repos/{owner}/{repo}/releases/{release}/assets"]
    slots:
      - {scheme: Bearer}
  # Downloads, which are counted at most.
  - host: github.com
    paths:
      - "/{owner}/{repo}/releases/download/**"
      - "/{owner}/{repo}/releases/latest/download/*"
      - "/{owner}/{repo}/archive/**"
      - "/{owner}/{repo}/tarball/**"
      - "/{owner}/{repo}/zipball/**"
      - "/{owner}/{repo}/raw/**"
    read_only: true
  # Pages. A repository's traffic report names their paths and referrers.
  - host: github.com
    read_only: true
    metering: watched
    closed:
      - "* /login/**"
      - "* /session"
  - host: gist.github.com
    read_only: true
    reads: ["POST /**/git-upload-pack"]
  - host: codeload.github.com
    read_only: true
  - host: raw.githubusercontent.com
    read_only: true
  - host: gist.githubusercontent.com
    read_only: true
  # LFS objects. Their URLs come in a response body, so `redirects` would not cover them.
  - host: github-cloud.githubusercontent.com
    read_only: true
    metering: free
  - host: media.githubusercontent.com
    read_only: true
redirects:
  - release-assets.githubusercontent.com
  - objects.githubusercontent.com
  # Workflow logs and artifacts.
  - "*.actions.githubusercontent.com"
  - "*.blob.core.windows.net"
