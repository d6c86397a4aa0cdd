name: {{.Name}}
description: {{.Description}}
version: "{{.Version}}"
release: "{{.Revision}}"
arch: {{.Arch}}
maintainer: Sitehub
section: net
mtime: {{.Modified.Format "2006-01-02T15:04:05Z07:00"}}
depends: [systemd]
{{- if eq .Name "sitehub"}}
# GitHub's old command-line tool is /usr/bin/hub too.
conflicts: [hub]
{{- end}}
rpm: {buildhost: sitehub}
scripts: {postinstall: postinstall.sh, preremove: preremove.sh}

# Nothing under /var/lib is the package's, so no upgrade or removal touches a key, the settings or the log.
contents:
{{- range .Programs}}
  - {src: {{.}}, dst: /usr/bin/{{.}}, file_info: {mode: 0755}}
{{- end}}
  - {src: "systemd/{{.Unit}}", dst: "/usr/lib/systemd/system/{{.Unit}}", file_info: {mode: 0644}}
  - {src: sysusers.conf, dst: /usr/lib/sysusers.d/{{.Name}}.conf, file_info: {mode: 0644}}
  - {src: README.md, dst: /usr/share/doc/{{.Name}}/README.md, file_info: {mode: 0644}}
  - {src: docs, dst: /usr/share/doc/{{.Name}}/docs, type: tree}
  - {src: licenses, dst: /usr/share/doc/{{.Name}}/licenses, type: tree}
  - {dst: /etc/sitehub, type: dir, file_info: {mode: 0755}}
{{- if eq .Name "sitehub"}}
  - {src: hub.env, dst: /etc/sitehub/hub.env, type: config|noreplace, file_info: {mode: 0600}}
{{- end}}
