#!/bin/sh
set -e

# At a removal dpkg says "remove" and rpm says 0. Anything else is an upgrade.
case "$1" in
remove | 0)
	if [ -z "$DPKG_ROOT" ] && [ -d /run/systemd/system ]; then
		systemctl stop '{{.Running}}'
	fi
	;;
esac
