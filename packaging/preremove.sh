#!/bin/sh
set -e

if [ "$1" = remove ] && [ -L /etc/apparmor.d/sluice ]; then
	# The profile is not loaded where AppArmor is off.
	apparmor_parser --remove /etc/apparmor.d/sluice 2>/dev/null || true
	rm /etc/apparmor.d/sluice
fi
