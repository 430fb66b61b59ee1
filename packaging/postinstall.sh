#!/bin/sh
set -e

# AppArmor before version 4 cannot parse the profile, and does not need it. So the profile is put in place only where it can be used.
if [ "$1" = configure ] && [ -e /etc/apparmor.d/abi/4.0 ]; then
	ln -sf /usr/share/sluice/apparmor /etc/apparmor.d/sluice
	if aa-enabled --quiet 2>/dev/null; then
		apparmor_parser --replace /etc/apparmor.d/sluice || echo "sluice: its AppArmor profile was not loaded; run sluice doctor" >&2
	fi
fi
