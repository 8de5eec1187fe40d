# Wrong on purpose: there is one user, and this flow must fail for that reason.
name: The list of users
steps:
  - { action: open, url: /explore/users }
  - { action: assert_text, expected: ada }
  - action: read_back
    http: /api/v1/users/search
    timeout: 3s
    expect:
      - { path: "$.data[*]", count_of: .flex-item }
      - { path: "$.data[0].login", text_of: .flex-item-title }
      - { path: "$.data[*]", count: 2 }
