base_url: http://localhost:3000
step_timeout: 15s
# Gitea reports a slow start of its own scripts, as on a busy machine, through console.error.
allow_browser_errors: [slow init functions]
credentials:
  username: ada
  password: ${GITEA_PASSWORD}
  token: ${GITEA_TOKEN}
