#!/bin/sh
set -e

# dpkg sets DPKG_ROOT when it installs into another root folder, whose services are not this machine's.
systemd-sysusers ${DPKG_ROOT:+--root="$DPKG_ROOT"} {{.Name}}.conf
if [ -z "$DPKG_ROOT" ] && [ -d /run/systemd/system ]; then
	systemctl daemon-reload
	# An upgrade restarts what was running. A first install starts nothing.
	systemctl try-restart --no-block '{{.Running}}'
fi
