// Package model has only tests. They run the real runbooks against a rack in virtual time,
// whose machines, BMCs, network and boot server fail in the ways that real ones do. The rack
// judges each order by its own truth, and never by what the provider believed.
package model
