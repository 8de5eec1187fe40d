base_url: http://localhost:3000
step_timeout: 15s
credentials:
  username: ada
  password: ${GITEA_PASSWORD}
  token: ${GITEA_TOKEN}
