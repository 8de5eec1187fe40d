name: Create a repository, open an issue and close it
requires_auth: true
side_effects: true
timeout: 3m
data:
  repository: "teapot-{session_id}"
  title: "The spout drips ({session_id})"
steps:
  - { action: open, url: /repo/create }
  - { action: fill, target: Repository Name, value: "{data.repository}" }
  - { action: check, target: Make repository private }
  - { action: click, target: Create Repository }
  - { action: assert_url, expected: "/ada/{data.repository}" }
  - { action: click, target: Issues, within: overflow-menu }
  - { action: click, target: New Issue }
  - { action: fill, target: Title, value: "{data.title}" }
  - { action: fill, target: Leave a comment, value: "It leaves **rings** on the table." }
  - { action: click, target: Create Issue }
  - { action: assert_text, expected: It leaves rings on the table. }
  - { action: screenshot, filename: issue.png }
  - action: read_back
    http: "/api/v1/repos/ada/{data.repository}/issues"
    headers: { Authorization: "token {credentials.token}" }
    expect:
      - { path: "$[*]", count: 1 }
      - { path: "$[0].title", equals: "{data.title}", text_of: h1 }
  - { action: click, target: Close Issue }
  - { action: assert_text, expected: closed this issue }
  - action: read_back
    sqlite:
      file: gitea/gitea.db
      query: >
        select issue.is_closed, repository.is_private from issue
        join repository on repository.id = issue.repo_id where issue.name = '{data.title}'
    expect:
      - { path: "$[0].is_closed", equals: 1 }
      - { path: "$[0].is_private", equals: 1 }
expected_user_effects:
  - { kind: network_request, value: POST /ada/*/issues/new returned 2xx }
  - { kind: url_change, value: URL matches /ada/*/issues/1 }
