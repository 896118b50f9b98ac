package keyring

import "regexp"

var manifestFlag = regexp.MustCompile(`(?m)^\s*- ["']?--encryption[-_]provider[-_]config=([^"'\n]*)`)

// FileOf returns the file of keys that an API server's manifest gives it, if any. The last flag counts.
func FileOf(manifest []byte) (path string) {
	for _, match := range manifestFlag.FindAllSubmatch(manifest, -1) {
		path = string(match[1])
	}
	return path
}
