name: Save an order
timeout: 1m30s
viewport: 800x600
covers: [src/orders/**]
allow: [broken-image]
data: {name: "O'Hara {session_id}", code: 007}
x-save: &save {action: click, target: Save}
steps:
  - {action: open, url: "{base_url}/orders?q={data.name}"}
  - {action: include, path: shared.yaml}
  - {action: fill, target: Password, value: "${SHOP_PASSWORD}"}
  - <<: *save
    timeout: 2s
  - {action: assert, selector: "li:has-text('{data.name}')", expect: "count:2"}
  - action: eval
    js: |
      return {a: "{data.code}"}
  - action: read_back
    command: echo {data.name}
    expect: [{path: "$.orders[*]", count: 7}, {path: $.total, text_of: "#total"}]
expected_user_effects:
  - {kind: network_request, value: POST /api/orders returned 2xx}
  - {kind: dom_state_change, value: "'Saved' appears in #out"}
  - {kind: url_change, url: /orders/*}
