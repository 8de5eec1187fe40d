# The page shows a total, but not the one that the server will charge.
name: The cart agrees with the server
steps:
  - { action: open, url: /cart }
  - action: read_back
    http: /api/cart
    expect:
      - { path: "$.lines[*]", count_of: tbody tr }
      - { path: $.total, text_of: "#total" }
