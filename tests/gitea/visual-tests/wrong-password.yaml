name: A wrong password is refused
steps:
  - { action: open, url: /user/login }
  - { action: fill, target: Username or Email Address, value: ada }
  - { action: fill, target: Password, value: not-her-pass-phrase }
  - { action: press, key: Enter }
  - { action: assert_text, expected: Username or password is incorrect }
