// Package extensions holds the recipes of system extensions that the bakery lacks.
package extensions

import "embed"

// Recipes has a directory for each extension. Embedded files lose their modes,
// so a copy is run as "bash NAME/build OUT_DIR".
//
//go:embed all:puppet
var Recipes embed.FS
