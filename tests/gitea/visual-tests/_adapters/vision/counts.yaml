intent: A visitor sees how large a repository is
stages:
  - name: commits
    within: ".repository-summary"
    rubric: The number of commits can be read
    steps:
      - { action: open, url: /ada/teapot }
      - action: read_back
        http: /api/v1/repos/ada/teapot/commits?limit=50
        shown: [{ id: value, path: "$[*]", what: the number of commits, count: true }]
  - name: commit list
    within: ".repo-button-row + .ui.top.attached.header"
    rubric: The number of commits can be read
    steps:
      - { action: open, url: /ada/teapot/commits/branch/main }
      - action: read_back
        http: /api/v1/repos/ada/teapot/commits?limit=50
        shown: [{ id: value, path: "$[*]", what: the number of commits, count: true }]
  - name: open issues
    within: ".issue-list-toolbar:not(.tw-hidden)"
    rubric: The number of open issues can be read
    steps:
      - { action: open, url: /ada/teapot/issues }
      - action: read_back
        http: /api/v1/repos/ada/teapot
        shown: [{ id: value, path: "$.open_issues_count", what: the number of open issues }]
  - name: labels
    within: ".ui.top.attached.header"
    rubric: The number of labels can be read
    steps:
      - { action: open, url: /ada/teapot/labels }
      - action: read_back
        http: /api/v1/repos/ada/teapot/labels
        shown: [{ id: value, path: "$[*]", what: the number of labels, count: true }]
