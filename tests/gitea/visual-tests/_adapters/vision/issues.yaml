intent: A visitor reads the issues of a repository
stages:
  - name: issue 1
    within: ".issue-title-header"
    rubric: The issue's title can be read
    steps:
      - { action: open, url: /ada/teapot/issues/1 }
      - action: read_back
        http: /api/v1/repos/ada/teapot/issues/1
        shown: [{ id: value, path: "$.title", what: the issue's title }]
  - name: issue 2
    within: ".issue-title-header"
    rubric: The issue's title can be read
    steps:
      - { action: open, url: /ada/teapot/issues/2 }
      - action: read_back
        http: /api/v1/repos/ada/teapot/issues/2
        shown: [{ id: value, path: "$.title", what: the issue's title }]
  - name: issue 3
    within: ".issue-title-header"
    rubric: The issue's title can be read
    steps:
      - { action: open, url: /ada/teapot/issues/3 }
      - action: read_back
        http: /api/v1/repos/ada/teapot/issues/3
        shown: [{ id: value, path: "$.title", what: the issue's title }]
  - name: comment 1
    within: ".comment.first .content"
    rubric: The comment's text can be read
    steps:
      - { action: open, url: /ada/teapot/issues/1 }
      - action: read_back
        http: /api/v1/repos/ada/teapot/issues/1
        shown: [{ id: value, path: "$.body", what: the comment's text }]
  - name: comment 2
    within: ".comment.first .content"
    rubric: The comment's text can be read
    steps:
      - { action: open, url: /ada/teapot/issues/2 }
      - action: read_back
        http: /api/v1/repos/ada/teapot/issues/2
        shown: [{ id: value, path: "$.body", what: the comment's text }]
  - name: comment 3
    within: ".comment.first .content"
    rubric: The comment's text can be read
    steps:
      - { action: open, url: /ada/teapot/issues/3 }
      - action: read_back
        http: /api/v1/repos/ada/teapot/issues/3
        shown: [{ id: value, path: "$.body", what: the comment's text }]
  - name: list
    within: "#issue-list"
    rubric: Each issue in the list has a title
    steps:
      - { action: open, url: /ada/teapot/issues }
      - action: read_back
        http: /api/v1/repos/ada/teapot/issues
        shown: [{ id: value, path: "$[0].title", what: the title of the first issue }]
