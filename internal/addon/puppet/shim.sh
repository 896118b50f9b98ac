#!/bin/sh
exec /var/liveboot/bin/agent puppet "$@"
