# No step looks for the picture. Every screenshot is inspected anyway.
name: The page about the shop
priority: low
steps:
  - { action: open, url: /about }
  - { action: assert_text, expected: About us }
  - { action: screenshot, filename: about.png }
