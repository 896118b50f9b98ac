#!/bin/sh
# Terraform, in the network that bastion.sh makes.
exec ip netns exec outside terraform "$@"
