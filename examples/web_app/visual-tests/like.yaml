name: A like is counted
steps:
  - { action: open, url: / }
  - { action: click, target: Like }
  - { action: assert_text, expected: "Likes: 1" }
  - action: read_back
    http: /api/likes
    expect: [{ path: $.likes, equals: 1, text_of: "#likes" }]
