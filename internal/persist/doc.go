// Package persist has what a node boots with, and the formats of what it stores.
//
// Ignition installs one script, in bash and jq, with its units (see Files and Units). At boot the
// script finds and mounts the partition, and hands over to the agent there. It never formats anything.
package persist
