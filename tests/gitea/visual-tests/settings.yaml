name: Change the full name
requires_auth: true
side_effects: true
steps:
  - { action: open, url: /user/settings }
  - { action: fill, target: Full Name, value: Ada Lovelace }
  - { action: click, target: Update Profile }
  - { action: assert_text, expected: Your profile has been updated }
  - { action: open, url: /ada }
  - { action: assert_text, expected: Ada Lovelace }
  - { action: assert, selector: .flash-error, expect: absent }
  - { action: screenshot, filename: profile.png }
