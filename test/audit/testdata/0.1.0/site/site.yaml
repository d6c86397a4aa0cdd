# This site's settings. A running connector applies a change within two seconds;
# a change to servers waits for its restart. "site check" tests them.

# The MCP servers of this site: {command, env, dir} or {url, headers}, each with
# an optional prefix for its tools' names. ${VAR} is taken from the environment.
servers:
  main:
    command: [site, sample]
hubSignIn:
  useHub: true
  acceptMcpCalls: true
  # Refuse tools that need a confirmation to assistants that cannot show a form.
  requireClientConfirmation: true
  # Who may call. The first match wins, and hubRole may have * in it.
  # Site roles: viewer (reads), operator, admin. For example:
  #   - {hubRole: Operators, siteRole: operator}
  roleMap:
    - {hubRole: Operators, siteRole: admin}
  # Hub users, by name, whom this site refuses.
  disabledUsers: []

# Roles of your own, for example
#   stocktaker: {access: read-write, allow: ["*_stock"], deny: ["delete_*"]}
siteRoles: {}

# Patterns that add to how tools are classed; "!pattern" takes away.
#   localOnly  never through the Hub. Default: names with the word user or role
#   adminOnly  needs an administrator's site role
#   readOnly   changes nothing. Default: readOnlyHint is true
#   confirm    the person is asked first. Default: writes, unless destructiveHint is false
#   asks       the server asks the person by itself
#   whole      never cut, never across a tag. Default: get_object, export_configuration
tools: {}
