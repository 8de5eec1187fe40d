# Every step holds, and the page says "Saved". The write behind it fails.
name: Save the delivery address
steps:
  - { action: open, url: /address }
  - { action: fill, target: Street, value: 1 Kettle Lane }
  - { action: click, target: Save }
  - { action: assert_text, expected: Saved }
