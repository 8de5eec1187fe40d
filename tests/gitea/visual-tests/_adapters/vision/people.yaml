intent: A visitor looks people up
stages:
  - name: full name
    within: "#profile-avatar-card > :not(#profile-avatar)"
    rubric: The user's full name can be read
    steps:
      - { action: open, url: /ada }
      - action: read_back
        http: /api/v1/users/ada
        shown: [{ id: value, path: "$.full_name", what: the full name }]
  - name: location
    within: "#profile-avatar-card > :not(#profile-avatar)"
    rubric: The user's location can be read
    steps:
      - { action: open, url: /ada }
      - action: read_back
        http: /api/v1/users/ada
        shown: [{ id: value, path: "$.location", what: the location }]
  - name: organization
    within: "#org-info"
    rubric: The organization's description can be read
    steps:
      - { action: open, url: /potters }
      - action: read_back
        http: /api/v1/orgs/potters
        shown: [{ id: value, path: "$.description", what: the description }]
