// Package persist keeps a node's identity and data on one partition, while its
// operating system comes and goes.
//
// The work is done on the node by one script, in bash and jq, which Ignition
// installs with its units (see Files and Units). At boot the script opens the
// partition and never formats anything. All else happens on a Client's order.
package persist
