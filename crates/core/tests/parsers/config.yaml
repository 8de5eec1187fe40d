base_url: http://localhost:{port}
app: {start: "npm run dev -- --port {port}", startup_timeout_ms: 30000}
credentials:
  username: ada
  password: ${SHOP_PASSWORD}
origins: [https://api.example.test]
workers: 2
judge: {provider: command, command: ./judge}
