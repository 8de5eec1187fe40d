name: An order reaches the server
priority: high
data:
  customer: "Customer {session_id}"
steps:
  - { action: open, url: /order }
  - { action: fill, target: Your name, value: "{data.customer}" }
  - { action: select, target: Item, option: Teapot }
  - { action: click, target: Place order }
  - { action: assert_text, expected: your order is placed }
  - action: read_back
    http: /api/orders
    expect:
      - { path: "$.orders[?@.customer == '{data.customer}'].item", equals: Teapot }
expected_user_effects:
  - { kind: network_request, value: POST /api/orders returned 2xx }
