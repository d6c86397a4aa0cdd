# The Zürich lab
servers:
  files:
    command: [npx, -y, server-filesystem, /srv/share]
    env:
      PORT: 8080
      DEBUG: "true"
    prefix: files_
  web:
    url: http://127.0.0.1:3000/mcp
    headers:
      Authorization: Bearer ${KEY}
hubSignIn:
  useHub: true
  acceptMcpCalls: false
  requireClientConfirmation: true
  roleMap:
    - hubRole: Opérateurs
      siteRole: operator
    - {hubRole: "*", siteRole: stocktaker}
  disabledUsers:
    - zoë
siteRoles:
  stocktaker:
    access: read-write
    allow: ["*_stock"]
tools:
  localOnly: ["!list_users"]
limits:
  callsInFlight: 10
  callsPerMinute: 1200
