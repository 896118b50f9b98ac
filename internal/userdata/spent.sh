#!/bin/sh
echo "The cluster has been started already. Give this machine data for the role controller." >&2
exit 1
