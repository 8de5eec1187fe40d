steps:
  - { action: open, url: /user/login }
  - { action: fill, target: Username or Email Address, value: "{credentials.username}" }
  - { action: fill, target: Password, value: "{credentials.password}" }
  - { action: click, target: Sign In }
  - { action: assert_url, expected: / }
