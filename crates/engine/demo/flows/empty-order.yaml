name: An order without a name is refused
priority: high
steps:
  - { action: open, url: /order }
  - { action: click, target: Place order }
  - { action: assert_text, expected: your name is missing }
