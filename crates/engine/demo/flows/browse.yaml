name: The shop lists its goods
priority: high
steps:
  - { action: open, url: / }
  - { action: assert_text, expected: "Teapot, $24.50" }
  - { action: assert, selector: main li, expect: "count:3" }
  - { action: screenshot, filename: shop.png }
