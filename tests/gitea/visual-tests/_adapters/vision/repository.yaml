intent: A visitor looks around a repository
stages:
  - name: name
    within: ".repo-header"
    rubric: The repository's name can be read
    steps:
      - { action: open, url: /ada/teapot }
      - action: read_back
        http: /api/v1/repos/ada/teapot
        shown: [{ id: value, path: "$.name", what: the repository's name }]
  - name: description
    within: ".repo-home-sidebar-top"
    rubric: The repository's description can be read
    steps:
      - { action: open, url: /ada/teapot }
      - action: read_back
        http: /api/v1/repos/ada/teapot
        shown: [{ id: value, path: "$.description", what: the description }]
  - name: release
    within: ".release-entry"
    rubric: The release's title can be read
    steps:
      - { action: open, url: /ada/teapot/releases }
      - action: read_back
        http: /api/v1/repos/ada/teapot/releases
        shown: [{ id: value, path: "$[0].name", what: the release's title }]
  - name: release notes
    within: ".release-entry"
    rubric: The release's notes can be read
    steps:
      - { action: open, url: /ada/teapot/releases/tag/v2.4 }
      - action: read_back
        http: /api/v1/repos/ada/teapot/releases
        shown: [{ id: value, path: "$[0].body", what: the text of the notes }]
  - name: label
    within: ".issue-label-list > :first-child"
    rubric: The label's name can be read
    steps:
      - { action: open, url: /ada/teapot/labels }
      - action: read_back
        http: /api/v1/repos/ada/teapot/labels
        shown: [{ id: value, path: "$[0].name", what: the label's name }]
  - name: milestones
    within: ".milestone-list"
    rubric: The milestone's description can be read
    steps:
      - { action: open, url: /ada/teapot/milestones }
      - action: read_back
        http: /api/v1/repos/ada/teapot/milestones/1
        shown: [{ id: value, path: "$.description", what: the milestone's description }]
