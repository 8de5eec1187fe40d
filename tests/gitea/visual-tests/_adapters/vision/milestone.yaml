intent: A visitor looks at what is planned
stages:
  - name: milestone
    within: ".milestone-issue-list > .ui.container > :nth-child(-n+4)"
    rubric: The milestone's name can be read
    steps:
      - { action: open, url: /ada/teapot/milestone/1 }
      - action: read_back
        http: /api/v1/repos/ada/teapot/milestones/1
        shown: [{ id: value, path: "$.title", what: the milestone's name }]
